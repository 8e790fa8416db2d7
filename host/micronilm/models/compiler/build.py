"""The compiler's front door: checks the recording, runs a method, and packs the file."""

import logging
import math
from os import PathLike

import numpy as np
import pandas as pd

from micronilm.discovery.api import Discovery, discover
from micronilm.errors import MicronilmError
from micronilm.home.appliances import Home
from micronilm.home.file import load_home
from micronilm.importing.loading import Source, as_table
from micronilm.importing.moves import with_moves
from micronilm.models.compiler.hmm import Sections
from micronilm.models.compiler.labels import Label, labelled
from micronilm.models.compiler.paper import compile_paper
from micronilm.models.methods import DEFAULT_METHOD, DEFAULT_STATES, Method, Origin
from micronilm.models.model_file import ModelFile, unit_section
from micronilm.profiles import DEFAULT_BOARD, load_board
from micronilm.progress import progress
from micronilm.table.flows import SOLAR, lacks_solar, supply_of, with_estimated_solar
from micronilm.table.frames import appliance_names, period_of, quantity_of
from micronilm.table.frozen import frozen_rows
from micronilm.table.rates import slowed_to
from micronilm.table.units import TableOptions, Unit
from micronilm.table.zones import zone_called
from nilmcore.limits import LONGEST_PERIOD_S, MOST_APPLIANCES, MOST_NAME_BYTES, QUANTITIES
from nilmcore.model.loader import METHODS, MOST_DELAY, MOST_LEVELS

_log = logging.getLogger(__name__)

_MOST_ROWS = 2_000_000  # three weeks of seconds; more would take memory and teach the trees nothing new


def compile(
    table: Source,
    *,
    finds: Home | Discovery | str | PathLike[str] | None = None,
    fill: bool = False,
    moves: str | PathLike[str] | None = None,
    method: Method | str = DEFAULT_METHOD,
    board: str = DEFAULT_BOARD,
    delay_s: int = 0,
    most_states: int = DEFAULT_STATES,
    timezone: str | None = None,
) -> ModelFile:
    """Build a model from `time,mains,<appliances>` that fits `board`; "host" sets no limit.

    A table with no appliances is labelled by the recogniser, which with `fill` also adds to a table's plugs. What the
    owner named and marked in `finds` is learned in either case; what `discover` gave for this same table serves as
    `finds` too, and spares a second search. `moves` is a list of the appliances that plugs were on.
    With `delay_s`, answers come that much later and are better. `most_states` is for the paper's method.
    `timezone`, by default this computer's, is the home's, and that of times that name none.
    """
    most_bytes = math.inf if board == "host" else load_board(board).model_bytes
    if method not in METHODS:
        raise MicronilmError(f"there is no method called {method!r}; choose one of {', '.join(METHODS)}")
    if not 2 <= most_states <= MOST_LEVELS:
        raise MicronilmError(f"an appliance can have 2 to {MOST_LEVELS} states, not {most_states}")
    home = finds if finds is None or isinstance(finds, Home | Discovery) else load_home(finds)
    table = as_table(table, timezone)
    if lacks_solar(table):  # appliances are recognised best in the signed readings, so that is done first
        home = home if isinstance(home, Discovery) else discover(supply_of(table), finds=home, timezone=timezone)
        table = with_estimated_solar(table, home.table[SOLAR].to_numpy())
    if moves is not None:
        table = with_moves(table, moves, zone_called(timezone))
    if (frozen := frozen_rows(table)).any():
        table = table[~frozen]
    period_s = check_recording(table)
    table = slowed_to(table, period_s)
    if method != Method.PAPER and len(table) > _MOST_ROWS:
        _log.info(f"Learning from the last {_MOST_ROWS:,} of the {len(table):,} readings.")
        table = table[-_MOST_ROWS:].copy()
    delay = _delay_readings(delay_s, period_s, Method(method))
    table, labels = labelled(table, home, fill=fill, timezone=timezone)
    head = _head_sections(table, labels, Method(method), period_s, delay)
    if method == Method.PAPER:
        with progress("Compiling", None):
            return compile_paper(table, period_s, most_states, head, most_bytes)
    from micronilm.models.compiler.trees.method import compile_trees  # LightGBM is slow to load

    return compile_trees(table, labels, period_s, delay, head, most_bytes)


def _delay_readings(delay_s: int, period_s: int, method: Method) -> int:
    if delay_s and method == Method.PAPER:
        raise MicronilmError("the paper's method does not look ahead; leave out --delay or --method paper")
    longest_s = MOST_DELAY * period_s
    if not 0 <= delay_s <= longest_s:
        raise MicronilmError(f"a delay can be {MOST_DELAY:,} readings at most; choose one up to {longest_s // 60} min")
    if 0 < delay_s < period_s:
        _log.warning("The delay is shorter than the %d s between readings, so the model is live.", period_s)
    return int(delay_s // period_s)


def check_recording(table: pd.DataFrame) -> int:
    """Refuse what cannot teach a model. Returns the period in seconds."""
    names = appliance_names(table)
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


def _head_sections(table: pd.DataFrame, labels: list[Label], method: Method, period_s: int, delay: int) -> Sections:
    unit, volts = table.attrs.get("read_as", (Unit.W, TableOptions.volts))
    origins = np.array([list(Origin).index(label.origin) for label in labels], np.uint8)
    return ({b"FROM": origins} if origins.any() else {}) | {
        b"HEAD": np.array([METHODS.index(method), QUANTITIES.index(quantity_of(table)), period_s, delay], np.uint16),
        b"UNIT": np.array(unit_section(unit, volts), np.uint16),
        b"NAME": np.frombuffer("\n".join(appliance_names(table)).encode(), np.uint8),
    }
