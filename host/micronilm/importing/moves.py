"""Plugs that went from appliance to appliance: a short list turns their columns into one for each appliance."""

import csv
import logging
import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from math import inf
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa

from micronilm.errors import MicronilmError
from micronilm.importing.layouts.catalogue import fits
from micronilm.importing.options import WORKBOOKS, NeedsFlag
from micronilm.importing.text.names import without_unit, words
from micronilm.importing.text.source import Source
from micronilm.importing.text.stamps import SERIAL_OF_1970, TextStamps, is_day_number
from micronilm.table.flows import RESERVED
from micronilm.table.frames import appliance_names
from micronilm.table.units import DAY_S, LATEST_S
from micronilm.table.zones import unix_s_of
from micronilm.wording import duration, listed

_log = logging.getLogger(__name__)

_HEADINGS = {
    "plug": r"(smart )?plug( name| id)?|sensor|socket|entity( id)?",
    "appliance": r"appliance( name)?|device",
    "since": r"(since|from|start)( date| time)?",
    "until": r"(until|to|end)( date| time)?",
}
_ANY_HEADING = rf"\b(?:{'|'.join(_HEADINGS.values())})\b"
_DATE = "2024-03-01 or 2024-03-01 18:30"
_EPOCH = datetime(1970, 1, 1)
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
    numbered = [(number, row) for number, row in enumerate(_rows_of(path), 1) if any(row)]
    header = next((at for at, (_, row) in enumerate(numbered) if len(_places_in(row).keys() - {"until"}) == 3), None)
    if header is None or not (lines := numbered[header + 1 :]):
        raise MicronilmError(f"{path} is not a list of moves; {_HOW}")
    places = _places_in(numbered[header][1])
    cells = {
        name: ["".join(row[places[name] :][:1]) if name in places else "" for _, row in lines] for name in _HEADINGS
    }
    stamps = _stamps_of(cells["since"] + cells["until"], path)
    moves = []
    for line, (number, _) in enumerate(lines):
        plug, appliance, since, until = (cells[name][line] for name in _HEADINGS)
        try:
            since_s, until_s = _moment_s(since, stamps, -inf, zone), _moment_s(until, stamps, inf, zone)
            moves.append(_Move(_column_of(plug, plugs), appliance, since_s, until_s, f"{path}, line {number}"))
        except MicronilmError as error:
            raise MicronilmError(f"{path}, line {number}: {error}") from error
    return moves


def _rows_of(path: Path) -> list[list[str]]:
    with TemporaryDirectory(prefix="micronilm-") as scratch:
        sources = [Source(path, path, "utf-8-sig")]
        if path.suffix.lower() in WORKBOOKS:
            from micronilm.importing.containers.workbooks import sheets_of

            sources = list(sheets_of(sources[0], Path(scratch)))
        try:
            lines = [line for source in sources for line in source.stored.read_text(source.encoding).splitlines()]
            header = next((line for line in lines if len(re.findall(_ANY_HEADING, words(line))) > 2), "")
            rows = csv.reader(lines, delimiter=max(",;\t|", key=header.count), skipinitialspace=True)
            return [[cell.strip() for cell in row] for row in rows]
        except (UnicodeError, csv.Error) as error:
            raise MicronilmError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error


def _places_in(row: list[str]) -> dict[str, int]:
    places = {name: [at for at, cell in enumerate(row) if fits(pattern, cell)] for name, pattern in _HEADINGS.items()}
    return {name: found[0] for name, found in places.items() if found}


def _stamps_of(texts: list[str], path: Path) -> dict[str, datetime]:
    """Those that can be read. They are taken together, since one date may show how the others are meant."""
    numbers = {text: float(text.replace(",", ".")) for text in texts if re.fullmatch(r"\d+([.,]\d+)?", text)}
    stamps = {
        text: _EPOCH + timedelta(seconds=round((days - SERIAL_OF_1970) * DAY_S))
        for text, days in numbers.items()
        if is_day_number(days)
    }
    stamps |= {text: datetime.fromtimestamp(unix_s, UTC) for text, unix_s in numbers.items() if 1e9 < unix_s < LATEST_S}
    if spelled := [text for text in texts if text and text not in stamps]:
        reader = TextStamps(None, None, str(path))
        reader.add(pa.array(spelled))
        try:
            times = reader.times()
        except NeedsFlag as error:
            fault = str(error).partition(";")[0]
            raise MicronilmError(f"{fault}; write the date {spelled[0]!r} as {_DATE}, and the others too") from error
        for text, seconds, is_local in zip(spelled, times.seconds, times.local, strict=True):
            if np.isfinite(seconds):
                stamps[text] = (_EPOCH + timedelta(seconds=seconds)).replace(tzinfo=None if is_local else UTC)
    return stamps


def _column_of(plug: str, plugs: list[str]) -> str:
    """By its name in the table, or else by a longer one that an export has: `sensor.plug_1_power` for `plug_1`."""
    within = [name for name in plugs if f" {without_unit(name)} " in f" {words(plug)} "]
    found = [name for name in plugs if name == plug] or [name for name in plugs if words(name) == words(plug)] or within
    if len(found) != 1:
        raise MicronilmError(f"the table has no plug called {plug!r}; it has {listed(plugs) or 'none'}")
    return found[0]


def _moment_s(text: str, stamps: dict[str, datetime], otherwise_s: float, zone: tzinfo) -> tuple[float, float]:
    if not text:
        return otherwise_s, otherwise_s
    if (stamp := stamps.get(text)) is None:
        raise MicronilmError(f"write the date {text!r} as {_DATE}")
    if ":" not in text and not stamp.tzinfo and stamp.time() == time():
        midnight = stamp.replace(tzinfo=zone)
        return midnight.timestamp(), (midnight + timedelta(days=1)).timestamp()
    return (unix_s_of(stamp, zone),) * 2
