"""Naming and forgetting finds, on a board or in a saved file. The board's own code does the work in both."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from micronilm.board.link import Link
from micronilm.discovery.homefile import read_home, write_home
from micronilm.errors import MicronilmError
from nilmcore.discovery import finds
from nilmcore.discovery.finds import Find

_LISTEN_POLL_S = 1


class SavedFinds:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._learner = read_home(path)

    def listed(self) -> list[Find]:
        return finds.listed(self._learner)

    def name(self, identity: int, name: str) -> int:
        with self._changing():
            return finds.name(self._learner, identity, name)

    def forget(self, identity: int) -> None:
        with self._changing():
            finds.forget(self._learner, identity)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            yield
        except finds.FindError as error:
            raise MicronilmError(str(error)) from None
        write_home(self._path, self._learner)


class BoardFinds:
    def __init__(self, link: Link) -> None:
        self._link = link

    def listed(self) -> list[Find]:
        described = self._link.ask("finds")["finds"]
        return [Find(identity=fields.pop("id"), slot=None, **fields) for fields in described]

    def name(self, identity: int, name: str) -> int:
        return int(self._link.ask(f"name {identity} {name}")["id"])

    def forget(self, identity: int) -> None:
        self._link.ask(f"forget {identity}")

    def arm(self, name: str) -> None:
        if not self._link.ask(f"listen {name}")["listening"]:
            raise MicronilmError("give the appliance a name with a letter in it")

    def wait_for_pulse(self) -> int:
        """The identity of the appliance that was switched on and then off since `arm`."""
        try:
            while (reply := self._link.ask("listen"))["listening"]:
                time.sleep(_LISTEN_POLL_S)
        except KeyboardInterrupt:
            self._link.ask("listen -")  # or whatever runs next would take the name
            raise
        if not reply["heard"]:
            raise MicronilmError("nothing was seen to go on and then off; try again while the house is quiet")
        return int(reply["heard"])


def choose(listed: list[Find], text: str) -> Find:
    """By number or label. The console takes only one word for a find, and a label may have several."""
    for find in listed:
        if text in (str(find.identity), find.label):
            return find
    raise MicronilmError(f"there is no find {text!r}; `micronilm name` with no name lists them")
