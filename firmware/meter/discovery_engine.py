"""Finds appliances with no compiled model, and keeps what it has learned in finds.nilm."""

import sys
from array import array
from binascii import crc32

from nilmcore.discovery import finds, saved

from meter.engine import Engine
from meter.storage import write_sections
from nilmcore.sections import read_sections, take

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.ledger import Ledger
    from meter.view import View
    from nilmcore._host import const

PATH = "finds.nilm"
_ORIGIN = b"FROM"  # the checksum of the head start that the learning began from
_LEARNING_SAVED_S = const(3600)  # finds and names are saved at once; this is for what is only learned
_LISTEN_S = const(600)


class DiscoveryEngine(Engine):
    mode = "discovery"
    local_time = True

    def __init__(
        self, view: "View", ledger: "Ledger", deployed: "dict[bytes, array[int]]", problems: "list[str]"
    ) -> None:
        self.listening_s = 0
        self.heard: int | None = None
        self._origin = 0
        for tag in sorted(deployed):
            self._origin = crc32(deployed[tag], self._origin)
        is_head_start = bool(finds.listed(saved.load(deployed)))
        try:
            with open(PATH, "rb") as stream:
                own = read_sections(stream)
            origin = take(own, _ORIGIN, "I", 1)[0] if _ORIGIN in own else self._origin
            if origin == self._origin or not is_head_start:
                self.learner = saved.load(own, 1, view.quantity)
                self._origin = origin
                deployed.clear()
        except OSError:
            pass
        except ValueError:
            problems.append(PATH + " was damaged, so discovery has started again")
        if deployed:
            self.learner = saved.load(deployed, 1, view.quantity)
        self._saved_revision = self.learner.revision
        self._unsaved_s = 0
        super().__init__(view, ledger)

    def step(self, watts: int, minute_of_day: int) -> None:
        learner, ledger = self.learner, self.ledger
        settled = learner.step(watts, minute_of_day)
        self._unsaved_s += 1
        if self.listening_s:
            self._keep_listening()
        if learner.revision != self._shown_revision:
            self._lay_out()
        shown, part = self.view.watts, 0
        watts -= learner.always_on
        for slot in self._slots:
            shown[part] = learner.watts[slot]
            watts -= shown[part]
            if settled:
                ledger.book(part, learner.booked[slot])
            part += 1
        shown[part], shown[part + 1] = learner.always_on, watts
        ledger.book(part, learner.always_on)
        ledger.book(part + 1, max(0, ledger.pending_ws - learner.held))

    def settle(self) -> None:
        self.learner.restart()
        self._unsaved_s = _LEARNING_SAVED_S
        super().settle()

    def save(self) -> None:
        self._lay_out()  # descriptions and suggestions move on
        if self.learner.revision != self._saved_revision or self._unsaved_s >= _LEARNING_SAVED_S:
            sections = saved.sections(self.learner)
            sections[_ORIGIN] = array("I", (self._origin,))
            write_sections(PATH, sections)
            self._saved_revision, self._unsaved_s = self.learner.revision, 0

    def discovering(self) -> "DiscoveryEngine":
        return self

    def listed(self) -> "list[finds.Find]":
        return finds.listed(self.learner)

    def lookup(self, find: str) -> int:
        return finds.lookup(self.learner, find)

    def name(self, identity: int, name: str) -> int:
        return finds.name(self.learner, identity, name)

    def forget(self, find: str) -> int:
        identity = self.lookup(find)
        finds.forget(self.learner, identity)
        return identity

    def listen(self, name: str) -> None:
        """Give `name` to the next appliance that is switched on and then off. An empty name calls it off."""
        if name:
            finds.listen(self.learner, name)
        else:
            finds.stop_listening(self.learner)
        self.listening_s, self.heard = _LISTEN_S if name else 0, None

    def describe(self) -> "dict[str, Any]":
        return {"finds": len(self._slots), "always_on": self.learner.always_on, "held_ws": self.learner.held}

    def _keep_listening(self) -> None:
        self.heard = finds.heard(self.learner) or None
        self.listening_s = 0 if self.heard else self.listening_s - 1
        if not (self.heard or self.listening_s):
            finds.stop_listening(self.learner)

    def _lay_out(self) -> None:
        listed = self.view.finds = self.listed()
        self._shown_revision: int = self.learner.revision
        self._slots = [find.slot for find in listed]
        rest = ["always_on", "other"]
        keys = [find.name or f"find_{find.identity}" for find in listed]
        self._arrange(keys + rest, [find.label for find in listed] + rest, len(listed))
