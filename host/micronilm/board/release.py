"""Reads the release that a board runs, and puts another on trial in one atomic step."""

import json
import logging
from typing import Any

from micronilm.board import layout
from micronilm.board.files import Files
from micronilm.board.layout import (
    BOOT_FILE,
    BOOT_FILE_IF_FAILED,
    BOOT_FILE_IF_PASSED,
    BOOT_FILE_ON_TRIAL,
    MODEL,
    SETTINGS,
    UNDONE,
)
from micronilm.board.link import Message
from micronilm.progress import progress

_log = logging.getLogger(__name__)

_STAGED_BOOT_FILE = "main.new"
_FOREIGN_BOOT_FILE = "main.old"


def on_trial(status: Message) -> bool:
    return any(transport["transport"] == "trial" for transport in status["transports"])


class Installation:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._boot_script = (files.read(BOOT_FILE) or b"").decode(errors="replace")
        self._slot = layout.active_slot(self._boot_script)

    def settings(self) -> dict[str, Any]:
        """What the board holds, or nothing if that is absent or damaged."""
        try:
            settings = json.loads(self._read(SETTINGS) or b"{}")
        except ValueError:
            return {}
        return settings if isinstance(settings, dict) else {}

    def model(self) -> bytes | None:
        return self._read(MODEL)

    def replace(self, release: dict[str, bytes], remotely: bool = False) -> str:
        """Returns the slot that the next start will try. A board that had no release has nothing to go back to."""
        files, new = self._files, layout.other_slot(self._slot)
        old = layout.other_slot(new)
        if layout.slot_to_try(self._boot_script):  # an earlier deploy's, which never began or never ended
            for way_back in BOOT_FILE_IF_FAILED, BOOT_FILE_ON_TRIAL:
                files.call("rename", way_back, BOOT_FILE)
        for leftover in new, BOOT_FILE_IF_FAILED, BOOT_FILE_ON_TRIAL, UNDONE:
            files.call("remove", leftover)
        scripts = {_STAGED_BOOT_FILE: layout.boot_script(new)}
        if self._slot:
            scripts = {
                _STAGED_BOOT_FILE: layout.trial_script(new, old, remotely),
                BOOT_FILE_IF_PASSED: layout.boot_script(new),
                BOOT_FILE_IF_FAILED: layout.boot_script(old),
            }
        with progress("Uploading", sum(map(len, release.values()))) as advance:
            for path, content in release.items():
                files.write(f"{new}/{path}", content, f"{old}/{path}", advance)
            for path, script in scripts.items():
                files.write(path, script.encode(), BOOT_FILE)
        if not self._slot:
            files.call("remove", old)
            if self._boot_script:
                files.call("rename", BOOT_FILE, _FOREIGN_BOOT_FILE)
                _log.info("The board had another program in %s, which is now %s", BOOT_FILE, _FOREIGN_BOOT_FILE)
        files.call("rename", _STAGED_BOOT_FILE, BOOT_FILE)
        return new

    def _read(self, name: str) -> bytes | None:
        return self._files.read(f"{self._slot}/{name}") if self._slot else None
