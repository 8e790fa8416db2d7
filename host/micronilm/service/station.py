"""What stands in for the board: its metering, with the model, the history and the journal in the state folder."""

import hashlib
import sqlite3
from collections.abc import Callable
from contextlib import suppress

from metering.books import Metering
from metering.engine import Engine
from micronilm.errors import MicronilmError
from micronilm.home.appliances import Home
from micronilm.live.assembly import resume_discovery, resume_ledger
from micronilm.models.model_file import ModelFile
from micronilm.profiles import DEFAULT_BOARD, load_board
from micronilm.service.booking import Booking
from micronilm.service.config import Config
from micronilm.service.diary import Diary
from micronilm.service.hindsight.engine import Reviewed
from micronilm.service.history import MAINS, History
from micronilm.service.journal import Journal, Mark
from micronilm.service.owner import Owner
from micronilm.service.problems import LoggedView
from micronilm.service.readings.sampler import Memory
from micronilm.service.readings.series import Flows
from micronilm.service.routing import PULSES, Routing
from micronilm.service.state import HISTORY, JOURNAL, MODEL, State
from micronilm.service.sun import Span, Sun
from micronilm.service.upgrade import upgrade
from micronilm.service.watching import Watch
from micronilm.table.flows import BATTERY, GRID, SOLAR
from micronilm.table.units import HOUR_S
from micronilm.table.zones import zone_called

SAVE_INTERVAL_S = 30  # the most that a kill or a power cut loses

_PATIENCE_S = 0.5  # with a job or an export that has a database


class Station:
    def __init__(self, config: Config, state: State) -> None:
        self._config, self._state = config, state
        self.zone = zone_called(config.timezone)
        self.view = LoggedView(config.name, state.notes.quantity)
        self.measured = config.source.flows() if config.source else []
        self.view.grid_flows = 3 if SOLAR in self.measured else 2 if GRID in self.measured else 0
        self.history = History(state.path / HISTORY, _PATIENCE_S)
        self._journal = Journal(state.path / JOURNAL, _PATIENCE_S)
        if not (had_history := (state.path / HISTORY).exists()):  # any earlier readings were deleted as wrong
            state.notes.tally_from_s = 0
        if not self.history.check():
            self.view.complain(f"{HISTORY} was damaged, so the history has started again", HISTORY)
            had_history = False
        if not self._journal.check():
            self.view.complain(f"{JOURNAL} was damaged, so `export` has only what is booked from now on", JOURNAL)
        self._saved_notes = state.notes.model_copy(deep=True)
        if not had_history:  # so whatever filled an earlier one is read and learned again
            state.notes.imported, state.notes.recorded, state.notes.learned_from_s = "", {}, 0
        self._follow_the_unit(config.source and config.source.unit or "")
        self.owner = Owner(state, self.view, self._heed_the_owner)
        has_inverter = SOLAR in self.measured or BATTERY in self.measured
        self.sun = Sun(self.history, is_unmetered=not (has_inverter or config.board_is_remote))
        ledger = resume_ledger(state.folder, self.view)
        mark = self._stored_mark(has_totals=any(ledger.wh))
        self.diary = Diary(
            mark.told, self._journal, self.view, has_a_broker=bool(config.mqtt), sends_runs=not config.board_is_remote
        )
        self.watch = Watch(self.owner.home, self.history, self.sun, self.diary, config.plugs, self.zone)
        engine, key = self._engine()
        upgrade(self.owner, state.notes, ledger, engine, key)
        self.routing = Routing(engine, key, self.owner)
        self.view.labels = lambda: self.routing.names
        self.metering = Metering(self.view, ledger, self.routing, 1)
        self.booking = Booking(self.metering, self.history, self._journal, mark, self.zone, self.measured, self.sun)
        self.booking.has_a_past = bool(config.source and config.source.has_a_past)
        self.booking.after_a_step = self.diary.follow_the_model
        self._watch_the_home()
        self.remember: Callable[[], Memory] = lambda: self.booking.mark.memory
        self._saved_layout = self.view.layout
        if mark.until_s and not self.booking.has_a_past:  # which would make up the time by itself
            self._book(self.sun.left_waiting(mark.until_s))

    def take(self, unix_s: int, seconds: int, flows: Flows | None) -> None:
        """Store and meter some seconds."""
        if flows and not self._config.board_is_remote:  # whose own means are better than its occasional reports
            self.history.add_flows(unix_s, seconds, flows, self.measured)
        self.watch.advance(unix_s + seconds)
        self._book(self.sun.passed(unix_s, seconds, flows))

    def has_news_to_save(self) -> bool:
        return self.view.layout != self._saved_layout or self.diary.is_unsaved

    def save(self) -> bool:
        """False if anything is unsaved, as the view's problem then says. All of it is tried again next time."""
        self._saved_layout, fault = self.view.layout, ""
        is_saved = self._save_totals()
        try:
            if self._state.notes != self._saved_notes:
                self._state.save_notes()
                self._saved_notes = self._state.notes.model_copy(deep=True)
            self.history.save()
        except (OSError, sqlite3.Error) as error:
            fault = f"cannot store the history ({error}); make room in the state folder"
        self.view.complain(fault, self.history)
        return is_saved and not fault

    def stop(self) -> bool:
        self._book(self.sun.rest())
        self.booking.book_what_waits()
        self._settle()
        return self.save()

    def measure_as(self, quantity: str) -> None:
        if quantity != self._state.notes.quantity:
            self.view.quantity = self._state.notes.quantity = quantity
            self._state.notes.must_learn = True

    def use_new_model(self, home: Home) -> None:
        """The one in the work folder. The home still knows the old one, so a crash between the two does no harm."""
        self._settle()
        self.owner.replace(home)
        self._state.keep(MODEL)
        self.routing = Routing(*self._engine(), self.owner)
        self.metering.switch_to(self.routing)
        self._watch_the_home()
        self.save()

    def notice_plugs(self) -> None:
        revision = self.owner.revision
        self.owner.notice_plugs(self.history.plugs())
        if self.owner.revision != revision:
            self._heed_the_owner()

    def _follow_the_unit(self, unit: str) -> None:
        """Readings with no unit say nothing of their quantity, so it would outlast the setting that gave it."""
        if self._state.notes.unit.endswith("VA") and not unit:
            self.measure_as("real")
        self._state.notes.unit = unit

    def _book(self, spans: list[Span]) -> None:
        for span in spans:
            self.booking.take(*span)

    def _heed_the_owner(self) -> None:
        self.booking.note_parts()
        self.diary.follow_the_home(self.owner.home)
        self.routing.follow(self.owner.home)
        self.save()
        self._watch_the_home()

    def _watch_the_home(self) -> None:
        home, engine = self.owner.home, self.routing.engine
        if isinstance(engine, Reviewed):
            wholes = [home.whole(home[identity]) for identity in self.routing.identities.values()]
            answered = engine.follow(home, wholes)
            self.watch.follow(home, wholes, {} if self._config.board_is_remote else answered)
        else:
            self.watch.follow(home, [], {})

    def _stored_mark(self, *, has_totals: bool) -> Mark:
        """Without one, totals that are there reach to the end of the history."""
        with suppress(sqlite3.Error):  # the first save reports it
            if mark := self._journal.mark():
                return mark
            for hour in self.history.hours(MAINS)[-1:] if has_totals else ():
                for first_s, seconds, _ in [*self.history.spans(hour * HOUR_S, (hour + 1) * HOUR_S)][-1:]:
                    return Mark(until_s=first_s + seconds)
        return Mark()

    def _engine(self) -> tuple[Engine, str]:
        """With its key among the home's headings."""
        state = self._state
        self.view.complain("", MODEL)
        self.model_is_too_large = False  # for the board, as it was compiled before that was the source
        if not (state.path / MODEL).exists():
            return resume_discovery(state.folder, self.view, self._config.region or "europe", 1), PULSES
        try:
            model = ModelFile.load(state.path / MODEL)
            if self._config.board() and len(model.data) > load_board(DEFAULT_BOARD).model_bytes:
                state.notes.must_learn = self.model_is_too_large = True
            engine = Reviewed(model, self.view, self.watch.lookout, lambda: self.booking.note_parts())
            return engine, f"model {hashlib.sha256(model.data).hexdigest()[:16]}"
        except MicronilmError:
            self.view.complain("the model is damaged, so only the mains is metered until the next compile", MODEL)
            state.notes.must_learn = True
            return Engine(), ""

    def _settle(self) -> None:
        """The metering saves as it stops, so the mark goes first."""
        self._save_journal()
        self.metering.stop()
        self.booking.note_parts()

    def _save_journal(self) -> bool:
        self.booking.mark.memory = self.remember()
        self.booking.mark.held_s = engine.held_s if isinstance(engine := self.routing.engine, Reviewed) else (0, 0)
        self.diary.release()
        home = self.owner.home
        names = {one.account: home.whole(one).label for one in home.appliances if one.account}
        try:
            self._journal.save(self.booking.mark, names | {"always_on": "always_on"})
        except sqlite3.Error:
            return False
        return True

    def _save_totals(self) -> bool:
        saved = self._save_journal() and self.metering.save() and self._save_journal()  # a save may change a guess
        for part in self.metering.engine, self.metering.ledger:  # their words are for a board
            self.view.complain("", part)
        self.view.complain("" if saved else "cannot save the totals; make room in the state folder", self)
        return saved
