"""`export`: the journal as a table. It takes no lock, so the service may be running."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.errors import MicronilmError
from micronilm.files import Kind
from micronilm.service.history import MAINS
from micronilm.service.journal import ESTIMATED, EXPORTED, MEASURED, MINUTE_S, MINUTES, PART, SECONDS, Journal
from micronilm.service.state import JOURNAL, is_own_file, read_notes, require_state
from micronilm.table.flows import BOTH_WAYS, FLOWS, GRID, SOLAR, load_name
from micronilm.table.storage import writing_table

_HOURS_AT_ONCE = 1000


def export(folder: Path, output: Path) -> int:
    """Returns how many minutes it wrote."""
    require_state(folder)
    if is_own_file(folder, output):
        raise MicronilmError(f"{output} is a file of `serve` itself; choose another name")
    quantity, minutes = read_notes(folder).quantity, 0
    try:
        with writing_table(output, Kind.RESULT) as append:
            for rows in _pieces(Journal(folder / JOURNAL)) if (folder / JOURNAL).exists() else [_table({}, [], {})]:
                rows.attrs["quantity"] = quantity
                append(rows)
                minutes += len(rows)
    except sqlite3.Error as error:
        raise MicronilmError(f"cannot read {folder / JOURNAL} ({error}); start `serve`, which checks it") from error
    return minutes


def _pieces(journal: Journal) -> Iterator[pd.DataFrame]:
    names, all_hours = journal.columns(), journal.hours()
    for first in range(0, max(len(all_hours), 1), _HOURS_AT_ONCE):
        hours = all_hours[first : first + _HOURS_AT_ONCE]
        places = {hour: place for place, hour in enumerate(hours)}
        amounts = {column: np.zeros((len(hours), MINUTES), np.int64) for column in names}
        for hour, kind, key, stored in journal.read(hours[0], hours[-1]) if hours else ():
            if (kind, key) in amounts and hour in places:  # and not booked just now
                amounts[kind, key][places[hour]] = stored
        yield _table({column: each.ravel() for column, each in amounts.items()}, hours, names)


def _table(
    amounts: dict[tuple[str, str], NDArray[np.int64]],
    hours: list[int],
    names: dict[tuple[str, str], str],
) -> pd.DataFrame:
    """Means are over the whole minute, so that the rows keep the energy. The parts add up to the mains."""
    times_s = MINUTE_S * np.add.outer(MINUTES * np.array(hours, np.int64), np.arange(MINUTES)).ravel()
    nothing = np.zeros(len(times_s), np.int64)
    mains_ws = amounts.get((MEASURED, MAINS), nothing)
    watts = {MAINS: np.rint(mains_ws / MINUTE_S)}
    for name in (name for name in FLOWS if (MEASURED, name) in amounts):
        watts[name] = np.rint((amounts[MEASURED, name] + mains_ws * (name == GRID)) / MINUTE_S)
    if (MEASURED, EXPORTED) in amounts:
        watts[BOTH_WAYS] = (np.rint(amounts[MEASURED, EXPORTED] / MINUTE_S) + watts[GRID].clip(max=0)).clip(min=0)
    parts_ws = dict.fromkeys((load_name(name) for (kind, _), name in names.items() if kind == PART), nothing)
    parts_ws["always_on"] = parts_ws.pop("always_on", nothing)
    for (kind, key), name in names.items():
        if kind == PART:
            parts_ws[load_name(name)] = parts_ws[load_name(name)] + amounts[kind, key]
    so_far_ws, so_far_w = nothing, np.zeros(len(times_s))
    for name, part_ws in parts_ws.items():  # rounded as a running sum, which never passes the mains
        so_far_ws = so_far_ws + part_ws
        watts[name] = np.minimum(np.rint(so_far_ws / MINUTE_S), watts[MAINS]) - so_far_w
        so_far_w = so_far_w + watts[name]
    watts["other"] = watts[MAINS] - so_far_w
    if (MEASURED, ESTIMATED) in amounts:  # so it comes last
        watts[SOLAR] = watts.pop(SOLAR, 0) + np.rint(amounts[MEASURED, ESTIMATED] / MINUTE_S)
    rows = pd.DataFrame({"time": times_s, **watts}).astype(np.int64)
    return rows[amounts.get((MEASURED, SECONDS), nothing) > 0]
