"""Finds appliances with no compiled model, and keeps what it has learned in finds.nilm."""

import sys
from array import array

from metering.container import framed
from metering.engine import Engine
from nilmcore.discovery import finds

if sys.implementation.name != "micropython":
    from collections.abc import Sequence
    from typing import Any

    from metering._host import Storage
    from nilmcore._host import const
    from nilmcore.discovery.finds import Find
    from nilmcore.discovery.learner import Learner

PATH = "finds.nilm"
_LEARNING_SAVED_S = const(3600)  # finds and names are saved at once; this is for what is only learned
_BASE_SAVED_W = const(100)
_LISTEN_S = const(600)
_REST = ["always_on", "other"]


class DiscoveryEngine(Engine):
    mode = "discovery"
    local_time = True

    def __init__(
        self, storage: "Storage", learner: "Learner", sections: "dict[bytes, array[int]]", is_saved: bool
    ) -> None:
        """`sections` are the learner's own tables, so they are always ready to be saved."""
        super().__init__()
        self.learner = learner
        self.period_s = learner.period_s
        self.finds: list[Find] = []
        self.listening_s = 0
        self.heard: int | None = None
        self.refusal = ""  # why listening came to nothing
        self._storage = storage
        self._sections = sections
        self._saved_revision = learner.revision if is_saved else -1
        self._saved_base_w = min(learner.memory.lows)
        self._unsaved_s = 0
        self._lay_out()
        self.news.clear()

    def step(self, mean_w: int, minute_of_day: int) -> "Sequence[int] | None":
        learner = self.learner
        self._unsaved_s += self.period_s
        owed = learner.held + mean_w
        learner.step(mean_w, minute_of_day)
        if self.listening_s:
            self._keep_listening()
        return self._answer(learner.always_on, owed)

    def drain(self) -> "Sequence[int] | None":
        owed = self.learner.held
        if self.learner.drain():
            return self._answer(0, owed)
        self.learner.restart()
        self._unsaved_s = _LEARNING_SAVED_S
        return None

    def save(self) -> None:
        self._lay_out()  # descriptions and suggestions move on
        base_w = min(self.learner.memory.lows)
        base_fell = base_w + _BASE_SAVED_W < self._saved_base_w  # after a power cut, what runs would pass for the base
        if self.learner.revision != self._saved_revision or self._unsaved_s >= _LEARNING_SAVED_S or base_fell:
            self._storage.replace(PATH, *framed(self._sections))
            self._saved_revision, self._saved_base_w, self._unsaved_s = self.learner.revision, base_w, 0

    def name(self, identity: int, name: str) -> int:
        return int(finds.name(self.learner, identity, name))

    def listen(self, name: str) -> None:
        """Give `name` to the next appliance that is switched on and then off. An empty name calls it off."""
        if name:
            finds.listen(self.learner, name)
        else:
            finds.stop_listening(self.learner)
        self.listening_s = _LISTEN_S if name else 0
        self.heard, self.refusal = None, ""

    def _answer(self, always_on_w: int, owed: int) -> "Sequence[int]":
        """Of what was `owed`, all that the learner neither holds nor gives to a part is `other`'s."""
        learner = self.learner
        if learner.revision != self._shown_revision:
            self._lay_out()
        parts, watts, part = self.parts, self.watts, 0
        for slot in self._slots:
            parts[part], watts[part] = learner.booked[slot], learner.watts[slot]
            owed -= parts[part]
            part += 1
        parts[part] = watts[part] = always_on_w
        parts[-1] = owed - always_on_w - learner.held
        return parts

    def _keep_listening(self) -> None:
        try:
            self.heard = finds.heard(self.learner) or None
        except ValueError as error:
            self.refusal = str(error)
        self.listening_s = 0 if self.heard or self.refusal else max(0, self.listening_s - self.period_s)
        if not self.listening_s:
            finds.stop_listening(self.learner)

    def _lay_out(self) -> None:
        shown = self.finds
        shown.clear()  # the view shares this list, and there may be no room for two
        shown.extend(finds.listed(self.learner))
        keys = [find.name or f"find_{find.identity}" for find in shown] + _REST
        self.news += [dict(described(find), type="find") for key, find in zip(keys, shown) if key not in self.keys]
        if keys != self.keys:
            self.watts, self.parts = array("H", [0] * len(keys)), [0] * len(keys)
        self.keys, self.names, self.appliances = keys, [find.label for find in shown] + _REST, len(shown)
        self._slots = [find.slot for find in shown]
        self._shown_revision = self.learner.revision


def described(find: "Find") -> "dict[str, Any]":
    fields = {field: getattr(find, field) for field in ("label", "name", "suggestion", "confidence", "description")}
    fields["id"] = find.identity
    return fields
