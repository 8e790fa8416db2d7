"""What was booked in each minute, and how far the booking has come (formats/service.md)."""

import zlib
from array import array
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from micronilm.service.database import Database
from micronilm.service.history import MAINS
from micronilm.service.readings.sampler import Memory
from micronilm.service.readings.series import Flows
from micronilm.service.told import Told
from micronilm.table.flows import BOTH_WAYS, GRID, SOLAR

MINUTE_S, MINUTES = 60, 60
MEASURED, PART = "measured", "part"  # the kinds of column
SECONDS, EXPORTED = "seconds", "exported"  # measured columns: how many were booked, and what went out
ESTIMATED = "estimated_solar"

_VERSION = 2
_SCHEMA = """
CREATE TABLE IF NOT EXISTS minutes (hour INTEGER, kind TEXT, key TEXT, amounts BLOB, UNIQUE (hour, kind, key));
CREATE TABLE IF NOT EXISTS parts (key TEXT PRIMARY KEY, name TEXT);
CREATE TABLE IF NOT EXISTS mark (only INTEGER PRIMARY KEY, json TEXT);
CREATE TABLE IF NOT EXISTS events (time INTEGER, key TEXT, event TEXT);
"""


class Mark(BaseModel):
    """It is saved before the totals are, so a kill between the two can lose energy but never book it twice."""

    until_s: int | None = None  # the end of the last second that was booked as it came
    gaps: list[tuple[int, int]] = []  # earlier times that were not booked, and that the source may yet supply
    put_back_from_s: list[int] = []  # how far it had come each time that the clock was put back
    held_s: tuple[int, int] = (0, 0)  # the time whose parts wait to be booked
    memory: Memory = Memory()
    told: Told = Told()


class Journal(Database):
    """Energy is measured first, and an engine says later whose it was. What it gives to no part is `other`'s."""

    def __init__(self, path: Path, patience_s: float = 60) -> None:
        super().__init__(path, _VERSION, _SCHEMA, patience_s)
        self._unsaved: dict[tuple[int, str, str], list[float]] = defaultdict(lambda: [0.0] * MINUTES)
        self._open: deque[list[int]] = deque()  # each a minute, and its watt-seconds that no part has yet
        self._unsaved_events: list[tuple[int, str, str]] = []
        self._saved_mark = ""

    def measure(self, unix_s: int, seconds: int, flows: Flows, measured: Sequence[str]) -> None:
        """Some seconds of one minute. The grid is kept as what it lacks of the mains, which is mostly nothing."""
        minute = unix_s // MINUTE_S
        self._add(minute, MEASURED, SECONDS, seconds)
        self._add(minute, MEASURED, MAINS, flows.mains * seconds)
        estimated_w = {GRID: flows.grid, ESTIMATED: flows.solar} if flows.solar and SOLAR not in measured else {}
        for name, watts in (flows.to_keep(measured) | estimated_w).items():
            if name != BOTH_WAYS:  # more of which cancels out in a minute, so it follows from the export
                self._add(minute, MEASURED, name, (watts - flows.mains * (name == GRID)) * seconds)
        if round(flows.exported):
            self._add(minute, MEASURED, EXPORTED, flows.exported * seconds)
        if not self._open or self._open[-1][0] != minute:
            self._open.append([minute, 0])
        self._open[-1][1] += flows.mains * seconds

    def share(self, parts_ws: Mapping[str | None, int], *, is_prompt: bool = False) -> None:
        """Of the energy that has waited longest, or if `is_prompt` of the latest. The key of `other` is None."""
        total_ws = left_ws = sum(parts_ws.values())
        while left_ws > 0 and self._open:
            minute, open_ws = entry = self._open[-1 if is_prompt else 0]
            taken_ws = min(left_ws, open_ws)
            for key, part_ws in parts_ws.items():
                if key is not None:
                    self._add(minute, PART, key, part_ws * taken_ws / total_ws)
            left_ws, entry[1] = left_ws - taken_ws, open_ws - taken_ws
            if not entry[1]:
                (self._open.pop if is_prompt else self._open.popleft)()

    def note(self, unix_s: int, key: str, event: str) -> None:
        self._unsaved_events.append((unix_s, key, event))

    def save(self, mark: Mark, names: Mapping[str, str]) -> None:
        """`names` are those of the parts now. After an sqlite3.Error, all is kept for the next try."""
        if (state := mark.model_dump_json() + repr(names)) == self._saved_mark and not self._unsaved:
            return
        with self._opened() as database:
            database.execute("BEGIN IMMEDIATE")
            for place, amounts in self._unsaved.items():
                query = "SELECT amounts FROM minutes WHERE hour = ? AND kind = ? AND key = ?"
                for (packed,) in database.execute(query, place):
                    amounts = [sum(both) for both in zip(amounts, unpacked(packed), strict=True)]
                packed = zlib.compress(array("i", map(round, amounts)), 1)
                database.execute("REPLACE INTO minutes VALUES (?, ?, ?, ?)", (*place, packed))
            query = "INSERT INTO parts VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET name = excluded.name"
            database.executemany(query, names.items())
            database.executemany("INSERT INTO events VALUES (?, ?, ?)", self._unsaved_events)
            database.execute("REPLACE INTO mark VALUES (1, ?)", [mark.model_dump_json()])
        self._unsaved.clear()
        self._unsaved_events.clear()
        self._saved_mark = state

    def mark(self) -> Mark | None:
        with self._opened() as database:
            row = database.execute("SELECT json FROM mark").fetchone()
        return Mark.model_validate_json(row[0]) if row else None

    def columns(self) -> dict[tuple[str, str], str]:
        """By its kind and key, the name of each column that anything was booked to."""
        with self._opened() as database:
            names = dict(database.execute("SELECT key, name FROM parts ORDER BY rowid"))
            used = set(database.execute("SELECT DISTINCT kind, key FROM minutes"))
        measured = {(kind, key): key for kind, key in sorted(used) if kind == MEASURED}
        return measured | {(PART, key): name for key, name in names.items() if (PART, key) in used}

    def events(self) -> list[tuple[int, str, str]]:
        """When each was told, the name of its part, and what it was."""
        query = "SELECT time, coalesce(name, key), event FROM events LEFT JOIN parts USING (key) ORDER BY events.rowid"
        with self._opened() as database:
            return database.execute(query).fetchall()

    def hours(self) -> list[int]:
        with self._opened() as database:
            return [hour for (hour,) in database.execute("SELECT DISTINCT hour FROM minutes ORDER BY hour")]

    def read(self, first_hour: int, last_hour: int) -> Iterator[tuple[int, str, str, "array[int]"]]:
        with self._opened() as database:
            rows = database.execute(
                "SELECT * FROM minutes WHERE hour BETWEEN ? AND ?", (first_hour, last_hour)
            ).fetchall()
        return ((hour, kind, key, unpacked(packed)) for hour, kind, key, packed in rows)

    def _add(self, minute: int, kind: str, key: str, amount: float) -> None:
        self._unsaved[minute // MINUTES, kind, key][minute % MINUTES] += amount


def unpacked(packed: bytes) -> "array[int]":
    try:
        return array("i", zlib.decompress(packed))
    except zlib.error:  # a damaged hour is a gap
        return array("i", [0] * MINUTES)
