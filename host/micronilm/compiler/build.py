"""The compiler's front door: checks the recording, runs a method, and packs the file."""

import math

import numpy as np
import pandas as pd

from micronilm.boards import DEFAULT_BOARD, load_board
from micronilm.compiler.hmm import Sections
from micronilm.compiler.paper import compile_paper
from micronilm.errors import MicronilmError
from micronilm.methods import DEFAULT_METHOD, DEFAULT_STATES, Method
from micronilm.model_file import ModelFile, unit_section
from micronilm.progress import progress
from micronilm.table import appliance_names, checked, period_of, quantity_of
from micronilm.units import TableOptions, Unit
from nilmcore.limits import LONGEST_PERIOD_S, MOST_APPLIANCES, MOST_NAME_BYTES, QUANTITIES
from nilmcore.model import METHODS, MOST_LEVELS


def compile(
    table: pd.DataFrame,
    *,
    method: Method | str = DEFAULT_METHOD,
    board: str = DEFAULT_BOARD,
    most_states: int = DEFAULT_STATES,
) -> ModelFile:
    """Build a model from `time,mains,<appliances>` that fits `board`; "host" sets no limit."""
    most_bytes = math.inf if board == "host" else load_board(board).model_bytes
    if method not in METHODS:
        raise MicronilmError(f"there is no method called {method!r}; choose one of {', '.join(METHODS)}")
    if not 2 <= most_states <= MOST_LEVELS:
        raise MicronilmError(f"an appliance can have 2 to {MOST_LEVELS} states, not {most_states}")
    table = checked(table)
    period_s = check_recording(table)
    head = _head_sections(table, Method(method), period_s)
    with progress("Compiling", None):
        return compile_paper(table, period_s, most_states, head, most_bytes)


def check_recording(table: pd.DataFrame) -> int:
    """Refuse what cannot teach a model. Returns the period in seconds."""
    names = appliance_names(table)
    if not names:
        raise MicronilmError("the table has no appliance columns; add sub-meters, or use `micronilm discover`")
    if len(names) > MOST_APPLIANCES:
        raise MicronilmError(f"the table has {len(names)} appliances; remove some to leave {MOST_APPLIANCES} at most")
    for name in names:
        if not isinstance(name, str) or not 0 < len(name.encode()) <= MOST_NAME_BYTES or "\n" in name:
            raise MicronilmError(f"rename the column {name!r}: a name is one line of 1 to {MOST_NAME_BYTES} bytes")
        if table[name].isna().all():
            raise MicronilmError(f"the column {name!r} has no values; remove it")
    if len(table) < 2:
        raise MicronilmError("the table needs at least two readings; a week or two makes a good model")
    period_s = period_of(table["time"].to_numpy())
    if period_s > LONGEST_PERIOD_S:
        raise MicronilmError(f"readings are {period_s} s apart; export them at one an hour or faster")
    return period_s


def _head_sections(table: pd.DataFrame, method: Method, period_s: int) -> Sections:
    unit, volts = table.attrs.get("read_as", (Unit.W, TableOptions.volts))
    return {
        b"HEAD": np.array([METHODS.index(method), QUANTITIES.index(quantity_of(table)), period_s, 0], np.uint16),
        b"UNIT": np.array(unit_section(unit, volts), np.uint16),
        b"NAME": np.frombuffer("\n".join(appliance_names(table)).encode(), np.uint8),
    }
