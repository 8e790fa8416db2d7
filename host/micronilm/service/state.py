"""The state folder (formats/service.md). It may hold the owner's files too, which are never deleted or replaced."""

import hashlib
import logging
import secrets
import shutil
import sqlite3
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from metering.discovery_engine import PATH as FINDS
from metering.home_assistant.roll import ROLL_PATH
from metering.ledger import BASE_PATH, RECENT_PATH
from metering.run_events import RUNS_PATH
from micronilm.errors import MicronilmError, NewerVersion
from micronilm.live.storage import LOCK, Folder
from micronilm.wording import listed

_log = logging.getLogger(__name__)

MODEL, HOME, REPORT, TOKEN = "model.nilm", "home.nilm", "report.html", "token"
SETTINGS = "serve.toml"  # unless `--config` names others
TALLY = "tally.json"
HISTORY, JOURNAL = "history.sqlite", "journal.sqlite"
WORK = ".serve-work"  # a folder for what a job is given and makes
BOARD = "board"  # among a home's headings: what a board's totals were last called

_NOTES = "serve.json"
_VERSION = 1
_ALSO_MADE_BY_COMMANDS = (MODEL, HOME, REPORT)
_REPLACED = (*_ALSO_MADE_BY_COMMANDS, TOKEN, TALLY, _NOTES, BASE_PATH, RECENT_PATH, RUNS_PATH, ROLL_PATH, FINDS)
_NAMES = {HISTORY, JOURNAL, WORK, *(name + ending for name in _REPLACED for ending in ("", ".new", ".bad"))}


class _Versioned(BaseModel):
    version: int = _VERSION


class Published(BaseModel):
    """Our statistics in Home Assistant."""

    wish: Literal["written", "shown", "none"]  # the second is in the Energy dashboard too
    node: str = ""  # the name in their ids, while there may be any
    listed: list[str] = []  # those that we have put in the dashboard


class Notes(_Versioned, extra="allow"):  # for what `upgrade` takes out
    quantity: str = "real"
    unit: str = ""  # in the source's settings, at the last start
    learned_from_s: int = 0  # how much history there was at the last compile
    must_learn: bool = False  # the owner has said or brought something that the model does not know
    outcome: str = ""  # of the last compile, in words
    imported: str = ""  # which file --history last was
    checked_prices: str = ""  # the settings of the tariff that last passed
    recorded: dict[str, tuple[str, int]] = {}  # by entities or a board: their series, and how far it has been read
    sent_digest: str = ""  # of the model that a board was last sent
    reached: list[str] = []  # links that have worked, and so are waited for if they are down at a start
    written: dict[str, str] | None = None  # by name, the digest of each file that a command might write over
    page: str = ""  # the address at which the page was last served, unless that needed no token
    tally_from_s: int | None = 0  # from when the tally is out of date
    published: Published = Published(wish="none")  # the owner of an earlier release's folder has not asked for any


class State:
    def __init__(self, path: Path) -> None:
        is_new = not is_state(path)
        if is_new:
            _refuse_if_in_the_way(path)
        self.path = path
        self.folder = Folder(path)
        try:
            if [entry.name for entry in path.iterdir()] == [LOCK]:  # one that holds other things is left as it is
                path.chmod(0o700)
            self.notes = read_notes(path)
            if self.notes.written is None:
                found = (name for name in _ALSO_MADE_BY_COMMANDS if (path / name).is_file())
                self.notes.written = {name: _digest((path / name).read_bytes()) for name in found}
            if is_new:
                self.notes.published = Published(wish="written")
                self.save_notes()  # which marks the folder as ours
        except BaseException:
            self.folder.close()
            raise

    def save_notes(self) -> None:
        self.folder.replace(_NOTES, self.notes.model_dump_json(indent=1).encode())

    def work(self) -> Path:
        (self.path / WORK).mkdir(mode=0o700, exist_ok=True)
        return self.path / WORK

    def clear_work(self) -> None:
        """Of whatever a job that was killed has left."""
        shutil.rmtree(self.work())

    def keep(self, name: str) -> None:
        """Moves a file out of the work folder."""
        self.write(name, (self.work() / name).read_bytes())
        (self.work() / name).unlink()

    def write(self, name: str, content: bytes) -> None:
        """In a way that outlasts a power cut, and loses nothing that a command has written there."""
        written = self.notes.written or {}
        path = self.path / name
        if path.exists() and not (path.is_file() and _digest(path.read_bytes()) == written.get(name)):
            copy = _free_name(path, "kept")
            shutil.copy2(path, copy) if path.is_file() else path.rename(copy)
            _log.warning("%s was not as it had been left, so it is kept as %s", path, copy.name)
        self.folder.replace(name, content)
        self.notes.written = written | {name: _digest(content)}
        self.save_notes()

    def token(self) -> str:
        if not read_token(self.path):
            self.folder.replace(TOKEN, f"{secrets.token_urlsafe(18)}\n".encode())
        return read_token(self.path)


def is_state(folder: Path) -> bool:
    """Any one sign will do, since a file may be lost or damaged."""
    with suppress(OSError, ValidationError):
        if {"version", "learned_from_s"} <= Notes.model_validate_json((folder / _NOTES).read_bytes()).model_fields_set:
            return True
    address = f"{(folder / HISTORY).absolute().as_uri()}?immutable=1&mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
        database.execute("SELECT series, hour, known_s, watts FROM hours LIMIT 1")
        return True
    return all((folder / name).is_file() for name in (LOCK, BASE_PATH, HISTORY))


def require_state(folder: Path) -> None:
    """For a command that only reads it, perhaps while the service runs."""
    next(folder.iterdir(), None)  # or one that is missing, or another user's, would pass for a stranger
    if not is_state(folder):
        raise MicronilmError(f"`serve` has kept nothing in {folder}; give the folder that it has as --state")


def is_own_file(folder: Path, path: Path) -> bool:
    return path.name in {*_NAMES, LOCK, SETTINGS} and path.parent.resolve() == folder.resolve()


def read_notes(folder: Path) -> Notes:
    path = folder / _NOTES
    if not path.exists():
        return Notes()
    try:
        if _Versioned.model_validate_json(path.read_bytes()).version > _VERSION:
            raise NewerVersion(path)
        return Notes.model_validate_json(path.read_bytes())
    except ValidationError:
        return Notes()


def read_token(folder: Path) -> str:
    return (folder / TOKEN).read_text("utf-8", "ignore").strip() if (folder / TOKEN).exists() else ""


def set_aside(path: Path) -> str:
    """A damaged file, from which something may yet be saved. Returns its new name."""
    return path.rename(_free_name(path, "bad")).name


def _free_name(path: Path, word: str) -> Path:
    names = (path.with_name(f"{path.stem}.{word}{number or ''}{path.suffix}") for number in count())
    return next(name for name in names if not name.exists())


def _refuse_if_in_the_way(folder: Path) -> None:
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    # Case is passed over, as on macOS and Windows.
    names = [one.name for one in entries if one.name.lower() in _NAMES or one.name == LOCK and one.stat().st_size]
    if names:
        raise MicronilmError(
            f"{folder} holds {listed(names)}, which `serve` did not write and would replace; give --state a new folder"
        )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
