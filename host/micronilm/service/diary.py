"""The runs of the last days and the alerts, and what the owner has been told of them.

It is kept in the journal's mark, and no event goes out before that is saved. So a restart repeats none and loses none.
"""

from collections.abc import Callable
from typing import Any

from metering.view import View
from micronilm.home.appliances import Home
from micronilm.service.journal import Journal
from micronilm.service.shown_runs import Draw, ShownRuns
from micronilm.service.told import ALERTS, Alert, Run, Told
from micronilm.table.units import DAY_S, HOUR_S

_KEPT_S = 2 * DAY_S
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
        view.runs = self._runs = ShownRuns(
            lambda account: self.is_running(account) if account in self.reviewed else None
        )
        self._latest = {run.account: run for run in told.runs}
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
        """What is under way goes with a merge. A rejection ends it."""
        for run in [run for run in self._latest.values() if not run.is_over]:
            if not (one := home.having(account=run.account)):
                continue
            whole = home.whole(one).account or run.account
            if home.is_rejected(one) or whole != run.account and self.is_running(whole):
                self.withdraw(run.account)
            elif whole != run.account:
                self._runs.hand_over(run.account, whole)
                self._latest[whole] = self._latest.pop(run.account)
                run.account = whole
        for alert in self.standing_alerts():
            if one := home.having(account=alert.account):
                alert.account = home.whole(one).account or alert.account
                alert.until_s = self.now_s() if home.is_rejected(one) else None

    def follow_the_model(self, at_s: int) -> None:
        """Takes the runs that the metering has followed up to this time."""
        draws = self._runs.draws(at_s)
        self.proposed = {account: draws.pop(account) for account in self.reviewed.keys() & draws}
        for account, draw in draws.items():
            is_news = self.now_s() - at_s < _STALE_S
            if self.is_running(account):
                self.go_on(account, draw, is_news=is_news)
            elif self._runs.tells(self._runs.ids.index(account)):
                self.begin(account, draw, is_news=is_news)
        for account in self._latest.keys() - {*draws, *self.reviewed}:
            self.finish(account)

    def latest(self, account: str) -> Run | None:
        return self._latest.get(account)

    def is_running(self, account: str) -> bool:
        return account in self._latest and not self._latest[account].is_over

    def begin(self, account: str, draw: Draw, *, is_news: bool) -> None:
        self.withdraw(account)
        run = self._latest[account] = Run(account=account, since_s=draw.since_s)
        kept = (each for each in self.told.runs if not each.is_over or each.until_s > draw.until_s - _KEPT_S)
        self.told.runs = [*kept, run][-_MOST_RUNS:]
        self.go_on(account, draw, is_news=is_news)

    def go_on(self, account: str, draw: Draw, *, is_news: bool = False) -> None:
        """With the latest run, even if that was taken to be over."""
        run = self._latest[account]
        run.since_s, run.until_s, run.wh = draw
        run.is_over = run.is_withdrawn = False
        if is_news and not run.is_told:
            run.is_told = True
            self._tell(account, "started", account)

    def finish(self, account: str, *, is_news: bool = False) -> None:
        """It is told if its start was, however late."""
        if self.is_running(account):
            run = self._latest[account]
            if is_news or run.is_told:
                self._tell(account, "finished", account, duration_s=run.until_s - run.since_s, wh=run.wh)
            run.is_over, run.is_told = True, False

    def withdraw(self, account: str) -> None:
        if self.is_running(account):
            self._latest[account].is_over = self._latest[account].is_withdrawn = True

    def standing_alerts(self) -> list[Alert]:
        return [alert for alert in self.told.alerts if alert.until_s is None]

    def raise_alert(self, alert: Alert, sentence: str) -> None:
        past = [one for one in self.told.alerts if one.until_s is not None]
        self.told.alerts = sorted([*past[-_MOST_ALERTS:], *self.standing_alerts(), alert], key=lambda one: one.since_s)
        self._tell(alert.account, alert.alert, ALERTS, words=sentence)

    def _tell(self, account: str, event: str, entity: str, **details: object) -> None:
        self._journal.note(self.now_s(), account, event)
        self._held.append((entity, {"event_type": event, **details}))
