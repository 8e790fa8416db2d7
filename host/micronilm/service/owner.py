"""What the owner can say about the home. Each word is stored at once, and asks for a compile."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from metering.discovery_engine import DiscoveryEngine
from micronilm.discovery.home import Column, Home, columns_of
from micronilm.discovery.homefile import learner_bytes
from micronilm.discovery.recogniser.kinds import kind_called
from micronilm.errors import MicronilmError, NewerVersion
from micronilm.service.state import HOME, State, set_aside
from micronilm.service.station import Station
from nilmcore.discovery import finds, saved
from nilmcore.discovery.names import name_fault
from nilmcore.sections import read_sections


class Owner:
    """Until there is a model, the finds are those of the pulse discovery that is running."""

    def __init__(self, state: State, station: Station) -> None:
        self._state, self._station = state, station
        self.words = 0  # how many times the home has been changed
        self.stored = self._stored_home()
        self.plug_series: list[str] = []  # those in the history

    def plugs(self) -> dict[str, str]:
        """What each plug's appliance is called, unless it was rejected."""
        names = {series: self._state.notes.plug_names.get(series, series) for series in self.plug_series}
        return {series: name for series, name in names.items() if name}

    def home(self) -> Home:
        """All that is known, to go on from."""
        if not (discovery := self._discovery()):
            return self.stored
        learner = saved.load(read_sections(io.BytesIO(learner_bytes(discovery.learner))))  # a copy
        home = Home(learner, columns_of(learner), list(self.stored.has), list(self.stored.lacks))
        for mark in self.stored.marks:
            home.mark(mark.name, mark.since_s, mark.until_s)
        return home

    def columns(self) -> list[Column]:
        if not (discovery := self._discovery()):
            return self.stored.listed()
        found = [
            Column(find.identity, find.suggestion, find.confidence, find.name, description=find.description)
            for find in discovery.finds
        ]
        labels = {column.label for column in found}
        return found + [column for column in self.stored.listed() if column.label not in labels]

    def name(self, label: str, name: str) -> None:
        """The name of another appliance merges the two."""
        if fault := name_fault(name := name.strip()) if name.strip() else "type a name":
            raise MicronilmError(fault)
        with self._editing(label) as (home, find, column):
            if find:
                self._station.metering.name_find(find, name)
            if column:
                home.name(column, name)
        self.call_plugs(label, name)
        self._station.rename(label, name)
        self._station.save()

    def reject(self, label: str) -> None:
        with self._editing(label) as (home, find, column):
            if find and (discovery := self._discovery()):
                finds.forget(discovery.learner, find)
            if column:
                home.forget(column)
        self.call_plugs(label, "")
        self._station.save()

    def declare(self, kind: str, has: bool | None) -> None:
        """None takes back what was said."""
        with self._editing() as (home, _, _):
            home.declare(has=[kind] * bool(has), lacks=[kind] * (not has))
            if has is None:
                home.lacks.remove(kind_called(kind))

    def mark(self, name: str, since_s: int, until_s: int) -> None:
        with self._editing() as (home, _, _):
            home.mark(name, since_s, until_s)

    def call_plugs(self, label: str, name: str) -> None:
        self._state.notes.plug_names |= {series: name for series, called in self.plugs().items() if called == label}

    def _stored_home(self) -> Home:
        try:
            return self._state.home()
        except NewerVersion:
            raise
        except MicronilmError:
            kept = set_aside(self._state.path / HOME)
            self._station.view.complain(f"{HOME} was damaged, and is kept as {kept}; give your names again", HOME)
            self._state.notes.must_learn = True
            return self._state.home()

    def _discovery(self) -> DiscoveryEngine | None:
        engine = self._station.metering.engine
        return engine if isinstance(engine, DiscoveryEngine) else None

    @contextmanager
    def _editing(self, label: str | None = None) -> Iterator[tuple[Home, int, int]]:
        """A home to change, and the identities of the running find and of the column with this label, or 0.

        On a full disk it raises, before anything is changed.
        """
        home, discovery = self._state.home(), self._discovery()
        find = next((find.identity for find in (discovery.finds if discovery else ()) if find.label == label), 0)
        column = next((column.identity for column in home.columns if column.label == label), 0)
        if label is not None and not (find or column or label in self.plugs().values()):
            raise MicronilmError(f"{label!r} is no longer listed; choose it again from the list at the top")
        self._state.check_room_for(home)
        try:
            yield home, find, column
        except finds.FindError as error:
            raise MicronilmError(str(error)) from None
        self._state.notes.must_learn = True
        self._station.save()  # first, so that no word is stored and then never learned
        self._state.save_home(home)
        self.stored = home
        self.words += 1
        self._station.view.complain("", HOME)
