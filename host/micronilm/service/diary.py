"""The runs of the last days and the alerts, and what the owner has been told of them.

It is kept in the journal's mark, and no event goes out before that is saved. So a restart repeats none and loses none.
"""

from collections.abc import Callable, Sequence
from typing import Any

from metering.view import View
from micronilm.home.appliances import Home
from micronilm.service.journal import Journal
from micronilm.service.shown_runs import Draw, ShownRuns
from micronilm.service.told import ALERTS, Alert, Run, Told
from micronilm.table.units import DAY_S, HOUR_S

_KEPT_S = 3 * DAY_S  # longer than a look, which would find them again
_MOST_RUNS = 500
_MOST_ALERTS = 100
_MOST_UNSENT = 50
_STALE_S = HOUR_S  # a run that is only booked later than this, as after a stop, is no news


class Diary:
    def __init__(self, told: Told, journal: Journal, view: View, *, has_a_broker: bool, sends_runs: bool) -> None:
        """A board that is on the broker sends its own runs."""
        self.told = told
        self.now_s: Callable[[], int] = lambda: view.unix_s or 0  # the readings may be booked late
        self._journal, self._view, self._has_a_broker, self._sends_runs = journal, view, has_a_broker, sends_runs
        self.reviewed: dict[str, list[str]] = {}  # the kinds of each account whose runs the recogniser decides
        self.proposed: dict[str, Draw] = {}  # the model's runs of those
        view.runs = self._runs = ShownRuns(lambda account: account in self._open if account in self.reviewed else None)
        self._open = {run.account: run for run in told.runs if not run.is_over}
        self._held: list[tuple[str, dict[str, Any]]] = []
        view.unsent = told.unsent[:] if has_a_broker else []

    @property
    def is_unsaved(self) -> bool:
        return bool(self._held) or self.told.unsent != self._view.unsent

    def release(self) -> None:
        """Call it just before the journal is saved."""
        due = [event for event in (*self._view.unsent, *self._held) if self._sends_runs or event[0] == ALERTS]
        self._view.unsent[:] = due[-_MOST_UNSENT:] if self._has_a_broker else []
        self.told.unsent, self._held = self._view.unsent[:], []

    def follow_the_home(self, home: Home) -> None:
        """A run of the model's goes with a merge. A rejection ends a run, and an alert."""
        for account, run in [*self._open.items()]:
            if one := home.having(account=account):
                heir = home.whole(one).account or account
                if home.is_rejected(one) or heir != account and heir in self._open:
                    self.withdraw(run)
                elif heir != account:
                    self._runs.swap(account, heir)
                    self.go_on(run, heir, Draw(run.since_s, run.until_s, run.wh), run.kinds)
        for alert in self.standing_alerts():
            if (one := home.having(account=alert.account)) and home.is_rejected(one):
                alert.until_s = self.now_s()

    def follow_the_model(self, at_s: int) -> None:
        """Takes the runs that the metering has followed up to this time."""
        draws = self._runs.draws(at_s)
        self.proposed = {account: draws.pop(account) for account in self.reviewed.keys() & draws}
        for account, draw in draws.items():
            if run := self._open.get(account):
                self.go_on(run, account, draw)
            elif self._runs.tells(self._runs.ids.index(account)):
                run = self.begin(account, draw)
            if run and self.now_s() - at_s < _STALE_S:
                self.tell_its_start(run)
        for run in [run for account, run in self._open.items() if account not in (*draws, *self.reviewed)]:
            if run.kinds:  # the recogniser no longer answers for it, and the model never saw it
                self.withdraw(run)
            else:
                self.finish(run)

    def begin(self, account: str, draw: Draw, kinds: Sequence[str] = ()) -> Run:
        run = Run(account=account, since_s=draw.since_s)
        kept = (each for each in self.told.runs if not each.is_over or abs(draw.until_s - each.until_s) < _KEPT_S)
        self.told.runs = [*kept, run][-_MOST_RUNS:]
        self.go_on(run, account, draw, kinds)
        return run

    def go_on(self, run: Run, account: str, draw: Draw, kinds: Sequence[str] = ()) -> None:
        """Even with one that was withdrawn, or was another account's. An account has one run at a time."""
        if (other := self._open.get(account, run)) is not run:
            self.withdraw(other)
        self._open = {key: each for key, each in self._open.items() if each is not run} | {account: run}
        run.account, run.kinds, (run.since_s, run.until_s, run.wh) = account, [*kinds], draw
        run.is_over = run.is_withdrawn = False

    def tell_its_start(self, run: Run) -> None:
        if not run.is_told:
            run.is_told = True
            self._tell(run.account, "started", run.account)

    def finish(self, run: Run, *, is_news: bool = False) -> None:
        """It is told if its start was, however late."""
        del self._open[run.account]
        run.is_over = True
        if is_news or run.is_told:
            self._tell(run.account, "finished", run.account, duration_s=run.until_s - run.since_s, wh=run.wh)

    def withdraw(self, run: Run) -> None:
        del self._open[run.account]
        run.is_over, run.is_withdrawn, run.is_told = True, True, False

    def standing_alerts(self) -> list[Alert]:
        return [alert for alert in self.told.alerts if alert.until_s is None]

    def raise_alert(self, alert: Alert, sentence: str) -> None:
        past = [one for one in self.told.alerts if one.until_s is not None]
        self.told.alerts = sorted([*past[-_MOST_ALERTS:], *self.standing_alerts(), alert], key=lambda one: one.since_s)
        self._tell(alert.account, alert.alert, ALERTS, words=sentence)

    def _tell(self, account: str, event: str, entity: str, **details: object) -> None:
        self._journal.note(self.now_s(), account, event)
        self._held.append((entity, {"event_type": event, **details}))
