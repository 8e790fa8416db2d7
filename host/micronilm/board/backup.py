"""What only a board knows, in one file for its replacement (formats/backup.md)."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from metering.ledger_reader import resume
from micronilm.board.files import Files
from micronilm.board.layout import CALIBRATION, MODEL
from micronilm.board.payload import Payload
from micronilm.board.release import Installation
from micronilm.errors import MicronilmError
from micronilm.files import check_output, replacing

_VERSION = 1
_MANIFEST = "backup.json"
_BASE, _RECENT, _FINDS = "ledger.nilm", "ledger.recent", "finds.nilm"
_STORED = (_RECENT, _BASE, _FINDS, CALIBRATION)  # a save between two reads then leaves the later ones newer
_LARGEST_MEMBER_BYTES = 1 << 20
_STAGED = "restoring"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, RuntimeError, TypeError, ValueError)


@dataclass(frozen=True)
class Backup:
    node: str
    model: bytes | None
    stored: dict[str, bytes]  # by their names on the board

    @property
    def mains_wh(self) -> int:
        return _mains_wh(self.stored)

    @classmethod
    def of_board(cls, files: Files) -> "Backup":
        installed = Installation(files)
        if not (settings := installed.settings()):
            raise MicronilmError("the board holds no meter to back up; check that it is the right one")
        return cls(str(settings.get("node")), installed.model(), _read(files, _STORED))

    @classmethod
    def load(cls, path: Path) -> "Backup":
        with path.open("rb") as stream:
            try:
                with zipfile.ZipFile(stream) as archive:
                    held = {
                        name: _member(archive, name) for name in {_MANIFEST, MODEL, *_STORED} & {*archive.namelist()}
                    }
                manifest = json.loads(held.pop(_MANIFEST))
                version, node = manifest["version"], str(manifest["node"])
            except _DAMAGE as error:
                raise MicronilmError(f"{path} is not a whole file from `micronilm backup`; copy it again") from error
        if version != _VERSION:
            raise MicronilmError(f"{path} is from a later micronilm; upgrade this one")
        backup = cls(node, held.pop(MODEL, None), held)
        if not resume(_InMemory(held))[1]:
            raise MicronilmError(f"the totals in {path} are damaged; use an earlier backup")
        if _FINDS in held:
            Payload.parse(held[_FINDS], f"the finds in {path}")
        return backup

    def save(self, path: Path) -> None:
        """It replaces only an earlier backup of the same meter, since that may be the only copy of its totals."""
        if path.is_file() and path.stat().st_size:
            self._check_replaces(path)
        members = {_MANIFEST: json.dumps({"version": _VERSION, "node": self.node}).encode(), **self.stored}
        with replacing(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in (members | {MODEL: self.model} if self.model else members).items():
                archive.writestr(name, content)

    def _check_replaces(self, path: Path) -> None:
        try:
            earlier = Backup.load(path)
        except MicronilmError as error:
            raise MicronilmError(f"{path} exists and is no backup that can be read; choose another name") from error
        if earlier.mains_wh > self.mains_wh:
            raise MicronilmError(
                f"{path} holds {earlier.mains_wh / 1000:,.3f} kWh and the board only {self.mains_wh / 1000:,.3f}; "
                "choose another name, or put that backup on the board with `micronilm restore`"
            )
        if earlier.node != self.node:
            raise MicronilmError(f"{path} is the backup of {earlier.node!r}, not of {self.node!r}; choose another name")

    def check_fits_over(self, files: Files) -> None:
        """Totals must never go down."""
        if (held_wh := _mains_wh(_read(files, (_RECENT, _BASE)))) > self.mains_wh:
            raise MicronilmError(
                f"the board has counted {held_wh / 1000:,.3f} kWh and the backup only {self.mains_wh / 1000:,.3f}; "
                "check that it is the right board, and add --force to go back to the backup"
            )

    def put_on(self, files: Files) -> None:
        """The board is stopped. Its own recent totals go first, so that they are never added to ours."""
        for name, content in self.stored.items():
            files.write(f"{_STAGED}/{name}", content, name)
        files.call("remove", _RECENT)
        for name in reversed(_STORED):
            if name in self.stored:
                files.call("rename", f"{_STAGED}/{name}", name)
            elif name != CALIBRATION:
                files.call("remove", name)
        files.call("remove", _STAGED)


def check_backup_output(path: Path) -> None:
    """Only an earlier backup may be replaced."""
    check_output(path, None)
    if path.is_file() and path.stat().st_size:
        try:
            Backup.load(path)
        except MicronilmError as error:
            raise MicronilmError(f"{path} exists and is not a backup; choose another name") from error


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > _LARGEST_MEMBER_BYTES:
        raise ValueError("too large")
    with archive.open(name) as stream:
        return stream.read(_LARGEST_MEMBER_BYTES + 1)


def _read(files: Files, names: tuple[str, ...]) -> dict[str, bytes]:
    return {name: content for name in names if (content := files.read(name)) is not None}


def _mains_wh(stored: dict[str, bytes]) -> int:
    ledger = resume(_InMemory(stored))[0]
    return sum(ledger.saved_wh.values()) + ledger.pending_ws // 3600


class _InMemory:
    """A storage for the board's own reader of the totals, which writes nothing that matters here."""

    def __init__(self, stored: dict[str, bytes]) -> None:
        self._stored = stored

    def read(self, name: str) -> io.BytesIO | None:
        return io.BytesIO(self._stored[name]) if name in self._stored else None

    def rename(self, name: str, *_: object) -> None:
        pass

    replace = overwrite = rename
