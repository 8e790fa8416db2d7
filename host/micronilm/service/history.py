"""The stored watts of the mains, the flows and each plug, and the prices of that time (formats/service.md)."""

import sqlite3
import zlib
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from micronilm.service.database import Database
from micronilm.service.readings.series import Flows
from micronilm.table.flows import CARRIED
from micronilm.table.units import DAY_S, HOUR_S

MAINS = "mains"
UNKNOWN, UNKNOWN_FLOW = 0xFFFF, -(1 << 31)

_VERSION = 3
_SCHEMA = """
CREATE TABLE IF NOT EXISTS hours (series TEXT, hour INTEGER, known_s INTEGER, watts BLOB, UNIQUE (series, hour));
CREATE INDEX IF NOT EXISTS coverage ON hours (series, hour, known_s);
CREATE TABLE IF NOT EXISTS flows (series TEXT, hour INTEGER, known_s INTEGER, watts BLOB, UNIQUE (series, hour));
CREATE TABLE IF NOT EXISTS prices (entity TEXT, time INTEGER, price REAL, unit TEXT, UNIQUE (entity, time));
CREATE TABLE IF NOT EXISTS means (time INTEGER PRIMARY KEY, seconds INTEGER, mains INTEGER, grid, solar, battery);
"""
_MOST_UNSAVED_HOURS = 5000  # 36 to 72 MB, while the disk is full
_REACH_S = 19 * 365 * DAY_S  # what is dated earlier came from a clock that was not set


class Shelf(NamedTuple):
    """A table of the file. The flows have their own, as they are signed, and a plug may have had a flow's name."""

    table: str
    typecode: str
    unknown: int

    def blank_hour(self) -> "array[int]":
        return array(self.typecode, [self.unknown]) * HOUR_S


LOADS, SIGNED = Shelf("hours", "H", UNKNOWN), Shelf("flows", "i", UNKNOWN_FLOW)


class Mean(NamedTuple):
    """Of a time that has no readings. It is too coarse to learn from, so it is kept apart."""

    since_s: int
    seconds: int
    flows: Flows


class History(Database):
    """A second keeps the first value that it is given, so no import and no clock that is put back can change it."""

    def __init__(self, path: Path, patience_s: float = 60) -> None:
        super().__init__(path, _VERSION, _SCHEMA, patience_s)
        self._unsaved: dict[tuple[Shelf, str, int], array[int]] = {}
        self._unsaved_prices: list[tuple[str, int, float | None, str]] = []

    def add(self, series: str, first_s: int, seconds: int, watts: int, shelf: Shelf = LOADS) -> None:
        value = array(shelf.typecode, [min(watts, UNKNOWN - 1)])
        while seconds > 0:
            hour, offset_s = divmod(first_s, HOUR_S)
            taken_s = min(seconds, HOUR_S - offset_s)
            if (shelf, series, hour) not in self._unsaved:
                self.add_hour(series, hour, shelf.blank_hour(), shelf)
            self._unsaved[shelf, series, hour][offset_s : offset_s + taken_s] = value * taken_s
            first_s, seconds = first_s + taken_s, seconds - taken_s

    def add_flows(self, first_s: int, seconds: int, flows: Flows, measured: Sequence[str]) -> None:
        self.add(MAINS, first_s, seconds, flows.mains)
        for name, watts in flows.to_keep(measured).items():
            self.add(name, first_s, seconds, round(watts), SIGNED)

    def add_hour(self, series: str, hour: int, watts: "array[int]", shelf: Shelf = LOADS) -> None:
        if len(self._unsaved) >= _MOST_UNSAVED_HOURS:
            del self._unsaved[next(iter(self._unsaved))]
        self._unsaved[shelf, series, hour] = watts

    def add_price(self, entity: str, since_s: int, price: float | None, unit: str) -> None:
        """It holds until the next, and replaces any of the same time. None is not known."""
        self._unsaved_prices.append((entity, since_s, price, unit))

    def save(self) -> None:
        """After an sqlite3.Error, what was not saved is kept for the next try."""
        if not (self._unsaved or self._unsaved_prices):
            return
        with self._opened() as database:
            database.execute("BEGIN IMMEDIATE")
            for (shelf, series, hour), watts in self._unsaved.items():
                watts = _merged(_read(database, shelf, series, hour), watts, shelf)
                row = series, hour, HOUR_S - watts.count(shelf.unknown), zlib.compress(watts, 1)
                database.execute(f"REPLACE INTO {shelf.table} VALUES (?, ?, ?, ?)", row)
            database.executemany("REPLACE INTO prices VALUES (?, ?, ?, ?)", self._unsaved_prices)
        self._unsaved.clear()
        self._unsaved_prices.clear()

    def save_means(self, means: Sequence[Mean]) -> None:
        rows = ((since_s, seconds, *map(round, flows[:4])) for since_s, seconds, flows in means)
        with self._opened() as database:
            database.executemany("REPLACE INTO means VALUES (?, ?, ?, ?, ?, ?)", rows)

    def has_means(self, since_s: int, until_s: int) -> bool:
        with self._opened() as database:
            query = "SELECT 1 FROM means WHERE time >= ? AND time < ?"
            return bool(database.execute(query, (since_s, until_s)).fetchone())

    def means(self) -> list[Mean]:
        with self._opened() as database:
            rows = database.execute("SELECT * FROM means ORDER BY time")
            return [Mean(since_s, seconds, Flows(*watts)) for since_s, seconds, *watts in rows]

    def known_s(self) -> int:
        """How much of the mains is stored."""
        with self._opened() as database:
            return int(database.execute("SELECT total(known_s) FROM hours WHERE series = ?", [MAINS]).fetchone()[0])

    def plugs(self) -> list[str]:
        with self._opened() as database:
            return [name for (name,) in database.execute("SELECT DISTINCT series FROM hours") if name != MAINS]

    def flows(self) -> list[str]:
        with self._opened() as database:
            stored = {name for (name,) in database.execute("SELECT DISTINCT series FROM flows")}
        return [name for name in CARRIED if name in stored]

    def prices(self, entity: str) -> list[tuple[int, float | None, str]]:
        """Each one's time, amount and unit, oldest first."""
        with self._opened() as database:
            query = "SELECT time, price, unit FROM prices WHERE entity = ? ORDER BY time"
            return database.execute(query, [entity]).fetchall()

    def hours(self, series: str, now_s: int | None = None, shelf: Shelf = LOADS) -> list[int]:
        """Those that have readings, oldest first. Given the time, none that a wrong clock put far from it."""
        with self._opened() as database:
            query = f"SELECT hour FROM {shelf.table} WHERE series = ? ORDER BY hour"
            rows = database.execute(query, [series]).fetchall()
        return [hour for (hour,) in rows if now_s is None or now_s - _REACH_S <= hour * HOUR_S <= now_s + DAY_S]

    def hours_before(self, until_s: int, count: int) -> list[int]:
        """The last that have readings of the mains, saved or not, oldest first."""
        with self._opened() as database:
            query = "SELECT hour FROM hours WHERE series = ? AND hour < ? ORDER BY hour DESC LIMIT ?"
            hours = {hour for (hour,) in database.execute(query, (MAINS, until_s / HOUR_S, count))}
        hours |= {hour for _, series, hour in self._unsaved if series == MAINS and hour < until_s / HOUR_S}
        return sorted(hours)[-count:]

    def read(self, series: str, hours: list[int], shelf: Shelf = LOADS) -> bytes:
        """A value for each second of these hours, saved or not."""
        with self._opened() as database:
            return b"".join(
                _merged(_read(database, shelf, series, hour), self._unsaved.get((shelf, series, hour)), shelf)
                for hour in hours
            )

    def spans(self, since_s: int, until_s: int) -> Iterator[tuple[int, int, Flows]]:
        """What is known between two times of one hour: the first second of each span, how many, and their flows."""
        hour, offset_s = divmod(since_s, HOUR_S)
        columns = [array(LOADS.typecode, self.read(MAINS, [hour]))]
        columns += [array(SIGNED.typecode, self.read(name, [hour], SIGNED)) for name in CARRIED]
        rows = zip(*(column[offset_s : offset_s + until_s - since_s] for column in columns), strict=True)
        for (mains_w, grid_w, *others_w), alike in groupby(rows):
            seconds = len(list(alike))
            if mains_w != UNKNOWN:
                known_w = (0 if watts == UNKNOWN_FLOW else watts for watts in others_w)
                yield since_s, seconds, Flows(mains_w, mains_w if grid_w == UNKNOWN_FLOW else grid_w, *known_w)
            since_s += seconds


def _merged(stored: "array[int] | None", added: "array[int] | None", shelf: Shelf) -> "array[int]":
    if stored and added:
        pairs = zip(stored, added, strict=True)
        return array(shelf.typecode, [new if old == shelf.unknown else old for old, new in pairs])
    return stored or added or shelf.blank_hour()


def _read(database: sqlite3.Connection, shelf: Shelf, series: str, hour: int) -> "array[int] | None":
    for (packed,) in database.execute(f"SELECT watts FROM {shelf.table} WHERE series = ? AND hour = ?", (series, hour)):
        with suppress(zlib.error):  # a damaged hour is a gap
            return array(shelf.typecode, zlib.decompress(packed))
    return None
