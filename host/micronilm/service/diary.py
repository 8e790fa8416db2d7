"""The runs of the last days and the alerts, and what the owner has been told of them.

It is kept in the journal's mark, and no event goes out before that is saved. So a restart repeats none and loses none.
"""

from collections.abc import Callable
from typing import Any

from metering.view import View
from micronilm.service.journal import Journal
from micronilm.service.told import ALERTS, Alert, Run, Told
from micronilm.table.units import DAY_S, HOUR_S
from nilmcore.runs import LENGTH_S, QUIET_S, RUN_FIELDS, WH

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

    def follow_the_model(self, at_s: int) -> None:
        """Takes the runs that the metering has followed up to this time."""
        runs, running = self._view.runs, set()
        for part, account in enumerate(runs.ids):
            if runs.is_running(part) and (runs.tells(part) or self._open_run(account)):
                at = part * RUN_FIELDS
                until_s = at_s - runs.table[at + QUIET_S]
                self._see_running(account, until_s - runs.table[at + LENGTH_S], until_s, runs.table[at + WH], at_s)
                running.add(account)
        for account in self._latest.keys() - running:
            self._see_idle(account)

    def _see_running(self, account: str, since_s: int, until_s: int, wh: int, at_s: int) -> None:
        """`until_s` is when it last drew power, as far as is known `at_s`."""
        if not (run := self._open_run(account)):
            run = self._latest[account] = Run(account=account, since_s=since_s)
            kept = (each for each in self.told.runs if not each.is_over or each.until_s > at_s - _KEPT_S)
            self.told.runs = [*kept, run][-_MOST_RUNS:]
        run.since_s, run.until_s, run.wh = since_s, until_s, wh
        if not run.is_told and self.now_s() - at_s < _STALE_S:
            run.is_told = True
            self._tell(account, "started", account)

    def _see_idle(self, account: str) -> None:
        if run := self._open_run(account):
            run.is_over = True
            if run.is_told:
                self._tell(account, "finished", account, duration_s=run.until_s - run.since_s, wh=run.wh)

    def standing_alerts(self) -> list[Alert]:
        return [alert for alert in self.told.alerts if alert.until_s is None]

    def raise_alert(self, alert: Alert, sentence: str) -> None:
        past = [one for one in self.told.alerts if one.until_s is not None]
        self.told.alerts = sorted([*past[-_MOST_ALERTS:], *self.standing_alerts(), alert], key=lambda one: one.since_s)
        self._tell(alert.account, alert.alert, ALERTS, words=sentence)

    def _tell(self, account: str, event: str, entity: str, **details: object) -> None:
        self._journal.note(self.now_s(), account, event)
        self._held.append((entity, {"event_type": event, **details}))

    def _open_run(self, account: str) -> Run | None:
        run = self._latest.get(account)
        return run if run and not run.is_over else None
