"""Naming and forgetting finds on a board, and renaming its model's appliances.

Through a broker a command can arrive twice, and be refused the second time because it has been obeyed. So after a
refusal, each looks whether its work is done.
"""

import logging
import time
from collections.abc import Callable

from micronilm.board.link import BoardRefusal, Console
from micronilm.errors import MicronilmError
from nilmcore.discovery.finds import Find

_log = logging.getLogger(__name__)

_POLL_S = 1
_SETTLING_S = 25  # discovery smooths away a shorter pause, so it would miss what has only just been switched off


class BoardFinds:
    def __init__(self, link: Console) -> None:
        self._link = link

    def listed(self) -> list[Find]:
        """Those on probation come last."""
        reply = self._link.ask("finds")
        described = reply["finds"] + reply.get("probation", [])
        return [Find(identity=fields.pop("id"), slot=None, percent=None, **fields) for fields in described]

    def name(self, identity: int, name: str) -> int:
        try:
            return int(self._link.ask(f"name {identity} {name}")["id"])
        except BoardRefusal:
            names = self._names()
            namesakes = [other for other in names if name and names[other] == name]
            if identity in names or not namesakes:
                raise
            return namesakes[0]

    def forget(self, identity: int) -> None:
        try:
            self._link.ask(f"forget {identity}")
        except BoardRefusal:
            if identity in self._names():
                raise

    def listen(self, name: str, when_ready: Callable[[], None]) -> int:
        """Gives `name` to the appliance that is switched on and off after `when_ready`, and returns its identity."""
        if not self._link.ask(f"listen {name}")["listening"]:
            raise MicronilmError("give the appliance a name with a letter in it")
        try:
            self._let_it_settle()
            when_ready()
            while (reply := self._link.ask("listen"))["listening"]:
                time.sleep(_POLL_S)
        except KeyboardInterrupt:
            self._link.ask("listen -")  # or whatever runs next would take the name
            raise
        if not reply["heard"]:
            raise MicronilmError("nothing was seen to go on and then off; try again while the house is quiet")
        return int(reply["heard"])

    def _names(self) -> dict[int, str]:
        return {find.identity: find.name for find in self.listed()}

    def _let_it_settle(self) -> None:
        """Timed by the meter, as a simulated one may run fast."""
        _log.info("Leave it off for %d s...", _SETTLING_S)
        began_s = self._link.ask("status")["uptime_s"]
        while began_s <= self._link.ask("status")["uptime_s"] < began_s + _SETTLING_S:
            time.sleep(_POLL_S)


class BoardAppliances:
    """Those of a board that runs a compiled model."""

    def __init__(self, link: Console) -> None:
        self._link = link

    def listed(self) -> list[str]:
        return sorted(self._link.next_reading()["watts"].keys() - {"always_on", "other"})

    def rename(self, name: str, new_name: str) -> None:
        if name not in (names := self.listed()):
            raise MicronilmError(f"the board's model has no appliance {name!r}; give one of: {', '.join(names)}")
        try:
            self._link.ask(f"rename {name} -> {new_name}")
        except BoardRefusal:
            if name in self.listed():
                raise


def named_on(link: Console) -> BoardFinds | BoardAppliances:
    return BoardAppliances(link) if link.ask("status")["mode"] == "model" else BoardFinds(link)


def choose(listed: list[Find], text: str) -> Find:
    """By number or label. The console takes only one word for a find, and a label may have several."""
    for find in listed:
        if text in (str(find.identity), find.label):
            return find
    raise MicronilmError(f"there is no find {text!r}; `micronilm name` with no name lists them")
