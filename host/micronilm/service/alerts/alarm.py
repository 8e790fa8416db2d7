"""Raises an alert when the present is far from what is usual, and clears it when it is no longer.

An alert keeps the figure that clears it, and its days are never taken for usual. So no new model explains it away.
"""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, tzinfo

import numpy as np

from micronilm.service.alerts.measures import RUN_FOR_HOURS, Trace, keyed, unexplained, unheated
from micronilm.service.alerts.stillness import Fridge, is_seen_again
from micronilm.service.alerts.usual import Day
from micronilm.service.diary import Diary
from micronilm.service.hindsight.looking import Look
from micronilm.service.told import BASE_LOAD, LEFT_ON, STOPPED, Alert
from micronilm.table.runs import SINCE_S, UNTIL_S
from micronilm.table.units import DAY_S, HOUR_S
from micronilm.wording import duration, power

_FEWEST_DAYS = 3

_RARE = 0.1  # the share of days that may be odd
_LEAST_DUTY = 0.1  # with less, a fridge is hardly seen at all

_TIMES_THE_LONGEST = 2
_BEYOND_THE_LONGEST_S = 3 * HOUR_S
_OWNS_A_STRETCH = 0.5  # of the energy in its first hour

_RISEN_FOR_S = 4 * DAY_S  # guests raise it for a long weekend
_RECENT_S = 36 * HOUR_S  # which the usual days may not reach
_FALLEN_FOR_S = 12 * HOUR_S
_LEAST_RISE_W, _LEAST_RISE_SHARE = 50, 0.25
_FEWEST_DAYS_OF_A_BASE = 7
_NEW_BASE_AFTER_S = 14 * DAY_S


class Alarm:
    """Judges one look. `traces` and `kinds` are by account, for the appliances that can be watched.

    `whose` gives the account that another has been merged into, or else that one itself.
    """

    def __init__(
        self,
        diary: Diary,
        look: Look,
        traces: Mapping[str, Trace],
        kinds: Mapping[str, str],
        whose: Callable[[str], str],
        zone: tzinfo,
    ) -> None:
        self._diary, self._look, self._traces, self._kinds, self._zone = diary, look, traces, kinds, zone
        self._now_s, self._levels, self._whose = look.read_until_s, unexplained(look), whose

    def judge(self, days: list[Day]) -> Iterator[Alert]:
        """Clears those that are over, and gives each new one, which is to be raised before the next is asked for."""
        for alert in self._diary.standing_alerts():
            if self._is_over(alert, days):
                alert.until_s = self._now_s
        for alert in *self._stopped(days), *self._left_on(days), *self._risen(days):
            # One load that is left on may show in several ways, and has one alert.
            earlier = [one for one in self._diary.told.alerts if one.alert == alert.alert]
            earlier = [one for one in earlier if self._whose(one.account) == alert.account or alert.alert == LEFT_ON]
            if all(one.until_s and one.until_s <= alert.since_s for one in earlier):
                yield alert

    def _stopped(self, days: list[Day]) -> Iterator[Alert]:
        earlier = [one for one in self._diary.told.alerts if one.alert == STOPPED]
        for account in (account for account, kind in self._kinds.items() if kind == "fridge"):
            if not (fridge := self._usual_fridge(account, days)):
                continue
            cleared_s = max((one.until_s or 0 for one in earlier if self._whose(one.account) == account), default=0)
            trace = self._traces[account].between(cleared_s, self._now_s)
            if minutes := fridge.minutes_stopped(trace):
                since_s = int(trace.starts_s[-minutes])
                words = f"seems to have stopped: it has hardly run since {self._told(since_s)}. Check it."
                yield Alert(alert=STOPPED, account=account, since_s=since_s, words=words, bar=fridge.duty)

    def _usual_fridge(self, account: str, days: list[Day]) -> Fridge | None:
        usual = [day.traces[account] for day in self._without(STOPPED, days) if account in day.traces]
        fridge = Fridge(usual) if len(usual) >= _FEWEST_DAYS else None
        return fridge if fridge and fridge.duty >= _LEAST_DUTY else None

    def _left_on(self, days: list[Day]) -> Iterator[Alert]:
        sound = self._without(LEFT_ON, days)
        for key, trace in self._that_can_be_left_on().items():
            known_s = [day.longest_s[key] for day in sound if key in day.longest_s]
            if len(known_s) < _FEWEST_DAYS or (since_s := self._on_since_s(trace)) is None:
                continue
            longest_s = max(*known_s, HOUR_S)
            if self._now_s - since_s > max(_TIMES_THE_LONGEST * longest_s, longest_s + _BEYOND_THE_LONGEST_S):
                account = key if isinstance(key, str) else self._owner_of(trace, since_s)
                what = f", drawing {power(key)} or more" if isinstance(key, int) else ""
                words = f"has been on since {self._told(since_s)}{what}. Lately that has lasted {duration(longest_s)}"
                yield Alert(alert=LEFT_ON, account=account, since_s=since_s, words=f"{words} at most.", bar=longest_s)

    def _risen(self, days: list[Day]) -> Iterator[Alert]:
        since_s = self._now_s - _RISEN_FOR_S
        lows_w = [day.base_w for day in days if day.since_s + DAY_S <= since_s]
        lately_w = [day.base_w for day in days if day.since_s + DAY_S > since_s]
        recent = unheated(self._look).between(self._now_s - _RECENT_S, self._now_s)
        was_read = len(lately_w) >= _FEWEST_DAYS and 60 * len(recent.watts) > 0.9 * _RECENT_S
        if len(lows_w) >= _FEWEST_DAYS_OF_A_BASE and was_read:
            # By the higher days, so that coming home from a holiday is no rise.
            usual_w = float(np.quantile(lows_w, 1 - _RARE, method="higher"))
            rise_w = max(_LEAST_RISE_W, _LEAST_RISE_SHARE * usual_w)
            if (low_w := min(recent.low_w(), *lately_w)) > usual_w + rise_w:
                words = f"has risen from {power(float(np.median(lows_w)))} to {power(low_w)}, and has stayed up since"
                words += f" {self._told(since_s)} at least."
                yield Alert(
                    alert=BASE_LOAD, account="always_on", since_s=since_s, words=words, bar=usual_w + rise_w / 2
                )

    def _is_over(self, alert: Alert, days: list[Day]) -> bool:
        if alert.alert == STOPPED:
            if (account := self._whose(alert.account)) not in self._traces:  # it is no longer in the home
                return True
            trace = self._traces[account].between(alert.since_s, self._now_s)
            fridge = self._usual_fridge(account, days)  # none once it has stood for weeks
            return fridge.runs_again(trace) if fridge else is_seen_again(trace.chance, alert.bar)
        if alert.alert == LEFT_ON:
            starts_s = map(self._on_since_s, self._that_can_be_left_on().values())
            return all(since_s is None or since_s > alert.since_s + alert.bar for since_s in starts_s)
        recent = unheated(self._look).between(self._now_s - _FALLEN_FOR_S, self._now_s)
        return recent.low_w() < alert.bar or self._now_s - alert.since_s > _NEW_BASE_AFTER_S

    def _that_can_be_left_on(self) -> dict[str | int, Trace]:
        loads = keyed(self._traces, self._levels)
        return {key: load for key, load in loads.items() if self._kinds.get(str(key)) not in RUN_FOR_HOURS}

    def _on_since_s(self, trace: Trace) -> int | None:
        runs = trace.runs()
        return int(runs[-1, SINCE_S]) if len(runs) and self._now_s - runs[-1, UNTIL_S] <= trace.rules.pause_s else None

    def _owner_of(self, load: Trace, since_s: int) -> str:
        """After some hours the recogniser no longer takes an oven for one, so it goes by how the run began."""
        first_w = load.between(since_s, since_s + HOUR_S).watts.sum()
        for account, trace in self._traces.items():
            if trace.between(since_s, since_s + HOUR_S).watts.sum() > _OWNS_A_STRETCH * first_w:
                return account
        return "other"

    def _without(self, name: str, days: list[Day]) -> list[Day]:
        """The days on which no such alert stood."""
        spans = [(one.since_s, one.until_s or self._now_s) for one in self._diary.told.alerts if one.alert == name]
        return [day for day in days if not any(since - DAY_S < day.since_s < until for since, until in spans)]

    def _told(self, unix_s: int) -> str:
        when = datetime.fromtimestamp(unix_s, self._zone)
        return f"{when:%H:%M} on {when.day} {when:%B}"
