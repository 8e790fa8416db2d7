"""The service's home, and what its owner can say of it. Each word is stored at once, and asks for a compile."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy

from metering.view import View
from micronilm.discovery.labels import blank_learner
from micronilm.errors import MicronilmError, NewerVersion
from micronilm.home.appliances import Home
from micronilm.home.file import home_bytes, load_home
from micronilm.service.state import HOME, State, set_aside


class Owner:
    def __init__(self, state: State, view: View, after_a_word: Callable[[], None]) -> None:
        self._state, self._view, self._after_a_word = state, view, after_a_word
        self.words = 0  # how many times the owner has changed the home
        self.revision = 0  # and how many times anything has
        self._saved_revision = 0
        self.home = self._stored_home()

    def name(self, label: str, name: str) -> None:
        """The name of another appliance merges the two."""
        if not name.strip():
            raise MicronilmError("type a name")
        with self.editing() as home:
            home.name(self._listed_as(label), name)

    def reject(self, label: str) -> None:
        with self.editing() as home:
            home.forget(self._listed_as(label))

    def undo(self, identity: int) -> None:
        with self.editing() as home:
            home.undo(identity)

    def declare(self, kind: str, has: bool | None) -> None:
        """None takes back what was said."""
        with self.editing() as home:
            home.declare(**{{True: "has", False: "lacks", None: "unsure"}[has]: [kind]})

    def mark(self, name: str, since_s: int, until_s: int) -> None:
        with self.editing() as home:
            home.mark(name, since_s, until_s)

    @contextmanager
    def editing(self) -> Iterator[Home]:
        """Gives a copy, so that a word which is refused, or which the disk has no room for, changes nothing."""
        yield (home := deepcopy(self.home))
        self._state.notes.must_learn = True
        self._state.save_notes()  # first, so that no word is stored and then never learned
        self.replace(home)
        self.words += 1
        self._view.complain("", HOME)
        self._after_a_word()

    def replace(self, home: Home) -> None:
        self._state.write(HOME, home_bytes(home))
        self.home, self.revision = home, self.revision + 1
        self._saved_revision = self.revision

    def touch(self) -> None:
        """Says that the service itself has added to the home, which the next `save` will store."""
        self.revision += 1

    def save(self) -> None:
        if self._saved_revision != self.revision:
            self._state.write(HOME, home_bytes(self.home))
            self._saved_revision = self.revision

    def notice_plugs(self, all_series: Iterable[str]) -> None:
        """A new plug is on the appliance that is or was called so."""
        home = self.home
        for series in (series for series in all_series if not home.having(plug=series)):
            appliance = None if series.isdecimal() else home.called(series)
            if not appliance or appliance.plug or home.is_rejected(appliance):
                appliance = home.add(is_seen=False)
            appliance.plug, appliance.name = series, appliance.name or series
            home.join_namesakes()
            self.touch()

    def plugs(self) -> dict[str, str]:
        """By its series, the column that each plug is learned as, unless it was rejected."""
        home = self.home
        return {
            one.plug: home.whole(one).short_label for one in home.appliances if one.plug and not home.is_rejected(one)
        }

    def _listed_as(self, label: str) -> int:
        if not (appliance := self.home.labelled(label)):
            raise MicronilmError(f"{label!r} is no longer listed; choose it again from the list at the top")
        return appliance.identity

    def _stored_home(self) -> Home:
        path = self._state.path / HOME
        try:
            if path.exists():
                return load_home(path)
        except NewerVersion:
            raise
        except MicronilmError:
            self._view.complain(f"{HOME} was damaged, and is kept as {set_aside(path)}; give your names again", HOME)
            self._state.notes.must_learn = True
        return Home(blank_learner())
