"""The stored watts of the mains and of each plug: SQLite, with a row for each hour (formats/service.md)."""

import sqlite3
import zlib
from array import array
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from micronilm.errors import NewerVersion
from micronilm.service.state import set_aside
from micronilm.table.units import DAY_S, HOUR_S

MAINS = "mains"
UNKNOWN = 0xFFFF

_VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS hours (series TEXT, hour INTEGER, known_s INTEGER, watts BLOB, UNIQUE (series, hour));
CREATE INDEX IF NOT EXISTS coverage ON hours (series, hour, known_s);
PRAGMA user_version = {_VERSION};
COMMIT;
"""
_BLANK_HOUR = array("H", [UNKNOWN]) * HOUR_S
_MOST_UNSAVED_HOURS = 5000  # 36 MB, while the disk is full
_REACH_S = 19 * 365 * DAY_S  # what is dated earlier came from a clock that was not set


class History:
    """A second keeps the first value that it is given, so no import and no clock that is put back can change it."""

    def __init__(self, path: Path, patience_s: float = 60) -> None:
        """`patience_s` is how long to wait for another process that has the file."""
        self._path, self._patience_s = path, patience_s
        self._unsaved: dict[tuple[str, int], array[int]] = {}

    def check(self) -> bool:
        """False if the file was damaged, and has been set aside."""
        try:
            self.known_s()
        except sqlite3.OperationalError:  # full or busy, which a save will report
            pass
        except sqlite3.DatabaseError:
            set_aside(self._path)
            return False
        return True

    def add(self, series: str, first_s: int, seconds: int, watts: int) -> None:
        value = array("H", [min(watts, UNKNOWN - 1)])
        while seconds > 0:
            hour, offset_s = divmod(first_s, HOUR_S)
            taken_s = min(seconds, HOUR_S - offset_s)
            if (series, hour) not in self._unsaved:
                self.add_hour(series, hour, _BLANK_HOUR[:])
            self._unsaved[series, hour][offset_s : offset_s + taken_s] = value * taken_s
            first_s, seconds = first_s + taken_s, seconds - taken_s

    def add_hour(self, series: str, hour: int, watts: "array[int]") -> None:
        if len(self._unsaved) >= _MOST_UNSAVED_HOURS:
            del self._unsaved[next(iter(self._unsaved))]
        self._unsaved[series, hour] = watts

    def save(self) -> None:
        """After an sqlite3.Error, what was not saved is kept for the next try."""
        if not self._unsaved:
            return
        with self._opened() as database:
            database.execute("BEGIN IMMEDIATE")
            for (series, hour), watts in self._unsaved.items():
                if (stored := _read(database, series, hour)) is not _BLANK_HOUR:
                    watts = array("H", [new if old == UNKNOWN else old for old, new in zip(stored, watts, strict=True)])
                row = series, hour, HOUR_S - watts.count(UNKNOWN), zlib.compress(watts, 1)
                database.execute("REPLACE INTO hours VALUES (?, ?, ?, ?)", row)
        self._unsaved.clear()

    def known_s(self) -> int:
        """How much of the mains is stored."""
        with self._opened() as database:
            return int(database.execute("SELECT total(known_s) FROM hours WHERE series = ?", [MAINS]).fetchone()[0])

    def plugs(self) -> list[str]:
        with self._opened() as database:
            return [name for (name,) in database.execute("SELECT DISTINCT series FROM hours") if name != MAINS]

    def hours(self, series: str, now_s: int) -> list[int]:
        """Those that have readings, oldest first, and none that a wrong clock put far from the present."""
        query = "SELECT hour FROM hours WHERE series = ? AND hour BETWEEN ? AND ? ORDER BY hour"
        reach = (now_s - _REACH_S) // HOUR_S, (now_s + DAY_S) // HOUR_S
        with self._opened() as database:
            return [hour for (hour,) in database.execute(query, (series, *reach))]

    def read(self, series: str, hours: list[int]) -> bytes:
        """A 16-bit value for each second of these hours."""
        with self._opened() as database:
            return b"".join(_read(database, series, hour) for hour in hours)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, self._patience_s)) as database, database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > _VERSION:
                raise NewerVersion(self._path)
            if not version:
                database.executescript(_SCHEMA)
            yield database


def _read(database: sqlite3.Connection, series: str, hour: int) -> "array[int]":
    for (packed,) in database.execute("SELECT watts FROM hours WHERE series = ? AND hour = ?", (series, hour)):
        with suppress(zlib.error):  # a damaged hour is a gap
            return array("H", zlib.decompress(packed))
    return _BLANK_HOUR
