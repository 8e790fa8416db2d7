"""Plugs that went from appliance to appliance: a short list turns their columns into one for each appliance."""

import csv
import logging
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from math import inf
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from micronilm.errors import MicronilmError
from micronilm.importing.text.names import without_unit, words
from micronilm.table.flows import RESERVED
from micronilm.table.frames import appliance_names
from micronilm.wording import duration, listed

_log = logging.getLogger(__name__)

_HEADER = ["plug", "appliance", "since", "until"]
_MOST_BYTES = 1 << 20
_HOW = "write it as `plug,appliance,since`, and then lines such as `plug_1,fridge,2024-03-01 18:30`"


@dataclass(frozen=True)
class _Move:
    """A date with no time is some moment of that day, so each moment has an earliest and a latest."""

    plug: str
    appliance: str  # "" while the plug lies idle
    since_s: tuple[float, float]
    until_s: tuple[float, float]
    place: str


def with_moves(table: pd.DataFrame, path: str | PathLike[str], zone: tzinfo) -> pd.DataFrame:
    """The listed plugs give way to their appliances, which are not known while no plug is on them."""
    moves = sorted(_read(Path(path), appliance_names(table), zone), key=lambda move: move.since_s)
    kept = table.drop(columns=[move.plug for move in moves])
    times_s, columns = table["time"].to_numpy(), dict[str, "np.ndarray"]()
    spellings: dict[str, str] = {}
    for index, move in enumerate(moves):
        following = next((later for later in moves[index + 1 :] if later.plug == move.plug), None)
        if following and (following.since_s == move.since_s or inf > move.until_s[0] > following.since_s[1]):
            raise MicronilmError(f"{following.place}: {move.plug!r} is on two appliances at once; correct the dates")
        if not move.appliance:
            continue
        if words(move.appliance) in map(words, (*kept.columns, *RESERVED)):
            raise MicronilmError(f"{move.place}: the name {move.appliance!r} is taken by another column; change it")
        rows = (move.since_s[1] <= times_s) & (
            times_s < min(move.until_s[0], following.since_s[0] if following else inf)
        )
        rows &= table[move.plug].notna().to_numpy()
        if not rows.any():
            raise MicronilmError(
                f"{move.place}: {move.plug!r} has no readings while it is on {move.appliance!r}; check the dates, "
                "and give the time too if it was moved again within two days"
            )
        name = spellings.setdefault(words(move.appliance), move.appliance)
        watts = columns.setdefault(name, np.full(len(table), np.nan))
        if not np.isnan(watts[rows]).all():
            raise MicronilmError(
                f"{move.place}: {name!r} is on two plugs at once; correct the dates, or name them apart"
            )
        watts[rows] = table[move.plug].to_numpy()[rows]
        _log.info("%s: %s on %s.", name, duration(np.ptp(times_s[rows])), move.plug)
    return kept.assign(**columns)


def _read(path: Path, plugs: list[str], zone: tzinfo) -> list[_Move]:
    if path.stat().st_size > _MOST_BYTES:
        raise MicronilmError(f"{path} is too long for a list of moves; {_HOW}")
    try:
        lines = path.read_text("utf-8-sig").splitlines()
        delimiter = max(",;\t", key="".join(lines).lstrip()[:20].count)
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
    except (UnicodeError, csv.Error) as error:
        raise MicronilmError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    numbered = [(number, row) for number, row in enumerate(rows, 1) if any(row)]
    if len(numbered) < 2 or [words(cell) for cell in numbered[0][1] if cell] not in (_HEADER[:3], _HEADER):
        raise MicronilmError(f"{path} is not a list of moves; {_HOW}")
    moves = []
    for number, row in numbered[1:]:
        place, (plug, appliance, since, until, *_) = f"{path}, line {number}", [*row, "", "", ""]
        since_s, until_s = _moment_s(since, -inf, zone, place), _moment_s(until, inf, zone, place)
        moves.append(_Move(_column_of(plug, plugs, place), appliance, since_s, until_s, place))
    return moves


def _column_of(plug: str, plugs: list[str], place: str) -> str:
    """By its name in the table, or else by a longer one that an export has: `sensor.plug_1_power` for `plug_1`."""
    within = [name for name in plugs if f" {without_unit(name)} " in f" {words(plug)} "]
    found = [name for name in plugs if name == plug] or [name for name in plugs if words(name) == words(plug)] or within
    if len(found) != 1:
        raise MicronilmError(f"{place}: the table has no plug called {plug!r}; it has {listed(plugs) or 'none'}")
    return found[0]


def _moment_s(text: str, otherwise_s: float, zone: tzinfo, place: str) -> tuple[float, float]:
    if not text:
        return otherwise_s, otherwise_s
    try:
        if len(text) <= len("2024-03-01"):
            midnight = datetime.combine(date.fromisoformat(text), time(), zone)
            return midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()
        stamp = datetime.fromisoformat(text)
        moment_s = stamp.replace(tzinfo=stamp.tzinfo or zone).timestamp()
    except (ValueError, OverflowError) as error:
        raise MicronilmError(f"{place}: write the date {text!r} as 2024-03-01 or 2024-03-01 18:30") from error
    return moment_s, moment_s
