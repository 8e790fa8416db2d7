"""Looks back over the readings every few minutes, for the runs and the alerts of the appliances that are metered."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import tzinfo

from micronilm.discovery.recogniser.features import MEAN
from micronilm.home.appliances import Appliance, Home
from micronilm.service.alerts.alarm import Alarm
from micronilm.service.alerts.measures import Trace, trace_of
from micronilm.service.alerts.usual import Usual
from micronilm.service.alerts.words import appliance_in, sentence
from micronilm.service.diary import Diary
from micronilm.service.hindsight.looking import Look, Lookout
from micronilm.service.hindsight.runs import Programme
from micronilm.service.hindsight.sources import hints_for, kind_of, members_of
from micronilm.service.history import History
from micronilm.service.stored_minutes import stored_minutes
from micronilm.service.sun import Sun
from micronilm.service.told import STOPPED
from micronilm.table.runs import DRAWING_W, PROGRAMMES, Rules, usual_pause_s
from micronilm.table.units import HOUR_S

# Looks fall on the multiples of one of these.
_STEP_S = 900
_STEP_IN_A_RUN_S = 300


class Watch:
    def __init__(
        self, home: Home, history: History, sun: Sun, diary: Diary, plugs: Collection[str], zone: tzinfo
    ) -> None:
        """`plugs` are the series that have live readings."""
        self.lookout = Lookout(history, sun, self._hints_for)
        self._home, self._history, self._diary, self._plugs, self._zone = home, history, diary, plugs, zone
        self._usual = Usual(self.lookout, self._traces_in)
        self._watched: dict[str, Appliance] = {}  # by account
        self._looked_s, self._judged_s, self._expects_news = 0, 0, False

    def follow(self, home: Home, metered: Iterable[Appliance], answered: Mapping[str, list[str]]) -> None:
        """`answered` has the kinds of the accounts that the recogniser answers for, as the readings come."""
        # A fridge that has stopped stays watched when a new model drops it.
        stopped = (appliance_in(alert, home) for alert in self._diary.standing_alerts() if alert.alert == STOPPED)
        self._home = home
        self._watched = {one.account: one for one in (*metered, *stopped) if one and not home.is_rejected(one)}
        programmes = {account for account, kinds in answered.items() if {*kinds} <= {*PROGRAMMES}}
        self._diary.reviewed = {account: answered[account] for account in self._watched if account in programmes}
        self._usual.forget()
        self.lookout.forget()

    def advance(self, now_s: int) -> None:
        """To the end of the readings that the history has been given."""
        self.lookout.now_s = now_s
        if not (self._watched or self._diary.standing_alerts()):
            return
        knows_the_days = self._usual.work_on(now_s)
        step_s = _STEP_IN_A_RUN_S if self._expects_news or self._diary.proposed else _STEP_S
        if now_s // step_s == self._looked_s // step_s:
            return
        self._looked_s = now_s
        look, self._expects_news = self.lookout.look_now(), False
        for account in self._diary.reviewed:
            self._expects_news |= Programme(self._diary, account, now_s).review(look)
        if look and knows_the_days and now_s // _STEP_S != self._judged_s // _STEP_S:
            self._judged_s = now_s
            meant = {account: kind_of(one) for account, one in self._watched.items()}
            alarm = Alarm(self._diary, look, self._traces_in(look), meant, self._whose, self._zone)
            for alert in alarm.judge(self._usual.days()):
                self._diary.raise_alert(alert, sentence(alert, self._home))

    def _whose(self, account: str) -> str:
        return (one := self._home.having(account=account)) and self._home.whole(one).account or account

    def _hints_for(self, kinds: list[str]) -> list[int]:
        expected = {one.kind for whole in self._watched.values() for one in members_of(self._home, whole)}
        return hints_for(self._home, kinds, expected)

    def _traces_in(self, look: Look) -> dict[str, Trace]:
        """Where an appliance has a plug, that is believed. One with neither a plug nor a kind has no minutes."""
        traces = {}
        for account, whole in self._watched.items():
            members = members_of(self._home, whole)
            kinds = [one.kind for one in members if one.kind]
            traces[account] = trace_of(look, kinds, kind_of(whole)).between(0, look.until_s * bool(kinds))
            for plug in [one.plug for one in members if one.plug in self._plugs][:1]:
                traces[account] = self._plug_in(look, plug, kind_of(whole))
        return traces

    def _plug_in(self, look: Look, plug: str, kind: str) -> Trace:
        rules = Rules(DRAWING_W, 0, usual_pause_s(kind))
        with suppress(sqlite3.Error):
            minutes = stored_minutes(self._history, sorted({*(look.starts_s // HOUR_S).tolist()}), plug)
            return Trace(minutes.starts_s, minutes.summary[MEAN], rules).between(0, look.read_until_s)
        return Trace(look.starts_s[:0], look.always_on_w[:0], rules)
