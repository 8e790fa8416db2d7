"""What the state folder's two SQLite files have in common."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from micronilm.errors import NewerVersion
from micronilm.service.state import set_aside


class Database:
    """The schema only adds what is missing, so it also brings a file of an earlier version up to date."""

    def __init__(self, path: Path, version: int, schema: str, patience_s: float) -> None:
        """`patience_s` is how long to wait for another process that has the file."""
        self._path, self._version, self._schema, self._patience_s = path, version, schema, patience_s

    def check(self) -> bool:
        """False if the file was damaged, and has been set aside."""
        try:
            with self._opened() as database:
                is_sound = bool(database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
        except sqlite3.OperationalError:  # full or busy, which a save will report
            return True
        except sqlite3.DatabaseError:
            is_sound = False
        if not is_sound:
            set_aside(self._path)
        return is_sound

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, self._patience_s)) as database, database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > self._version:
                raise NewerVersion(self._path)
            if version < self._version:
                database.executescript(
                    f"BEGIN IMMEDIATE; {self._schema} PRAGMA user_version = {self._version}; COMMIT;"
                )
            yield database
