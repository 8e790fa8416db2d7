"""`export`: the journal as a table. It takes no lock, so the service may be running."""

import csv
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.errors import MicronilmError
from micronilm.files import EVENT_COLUMNS, Kind, check_output, replacing
from micronilm.service.history import MAINS
from micronilm.service.journal import ESTIMATED, EXPORTED, MEASURED, MINUTE_S, MINUTES, PART, SECONDS, Journal, Mark
from micronilm.service.state import JOURNAL, is_own_file, read_notes, require_state
from micronilm.table.flows import BATTERY, BOTH_WAYS, FLOWS, GRID, SOLAR, load_name
from micronilm.table.storage import as_cell, writing_table

_HOURS_AT_ONCE = 1000


def export(folder: Path, output: Path, events: Path | None = None) -> int:
    """Returns how many minutes it wrote."""
    require_state(folder)
    for path in filter(None, (output, events)):
        if is_own_file(folder, path):
            raise MicronilmError(f"{path} is a file of `serve` itself; choose another name")
    if events:
        _check_events_file(events, output)
    journal = Journal(folder / JOURNAL) if (folder / JOURNAL).exists() else None
    quantity, minutes = read_notes(folder).quantity, 0
    try:
        with writing_table(output, Kind.RESULT) as append:
            for rows in _pieces(journal) if journal else [_table({}, [], {})]:
                rows.attrs["quantity"] = quantity
                append(rows)
                minutes += len(rows)
            if events:
                _write_events(journal.events() if journal else [], events)
    except sqlite3.Error as error:
        raise MicronilmError(f"cannot read {folder / JOURNAL} ({error}); start `serve`, which checks it") from error
    return minutes


def _check_events_file(path: Path, output: Path) -> None:
    if path.resolve() == output.resolve():
        raise MicronilmError(f"{path} cannot hold both the table and the events; give two names")
    if path.suffix.lower() not in (".csv", ".txt", ""):
        raise MicronilmError(f"events are written as plain CSV, not as {path.suffix}; end the name in .csv")
    check_output(path, Kind.EVENTS)


def _write_events(events: list[tuple[int, str, str]], path: Path) -> None:
    with replacing(path, Kind.EVENTS) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        rows = ((time_s, as_cell(load_name(name)), event) for time_s, name, event in events)
        csv.writer(stream, lineterminator="\n").writerows([EVENT_COLUMNS, *rows])


def _pieces(journal: Journal) -> Iterator[pd.DataFrame]:
    names, all_hours, (held_since_s, held_until_s) = (
        journal.columns(),
        journal.hours(),
        (journal.mark() or Mark()).held_s,
    )
    for first in range(0, max(len(all_hours), 1), _HOURS_AT_ONCE):
        hours = all_hours[first : first + _HOURS_AT_ONCE]
        places = {hour: place for place, hour in enumerate(hours)}
        amounts = {column: np.zeros((len(hours), MINUTES), np.int64) for column in names}
        for hour, kind, key, stored in journal.read(hours[0], hours[-1]) if hours else ():
            if (kind, key) in amounts and hour in places:  # and not booked just now
                amounts[kind, key][places[hour]] = stored
        rows = _table({column: each.ravel() for column, each in amounts.items()}, hours, names)
        yield rows[(rows["time"] + MINUTE_S <= held_since_s) | (rows["time"] >= held_until_s)]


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
        solar_w = watts.pop(SOLAR, 0) + np.rint(amounts[MEASURED, ESTIMATED] / MINUTE_S)
        # Before the panels were noticed, they made at least what went out.
        watts[SOLAR] = np.where(solar_w, solar_w, (watts[MAINS] - watts[GRID] - watts.get(BATTERY, 0)).clip(min=0))
    rows = pd.DataFrame({"time": times_s, **watts}).astype(np.int64)
    return rows[amounts.get((MEASURED, SECONDS), nothing) > 0]
