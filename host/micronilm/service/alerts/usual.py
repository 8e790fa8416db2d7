"""What is usual in the home, day by day. It is worked out from the history, so nothing of it is stored."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field

from micronilm.service.alerts.measures import Trace, keyed, unexplained, unheated
from micronilm.service.hindsight.looking import Look, Lookout
from micronilm.table.runs import SINCE_S, UNTIL_S
from micronilm.table.units import DAY_S, HOUR_S

_MOST_DAYS = 56
_HINDSIGHT_S = 12 * HOUR_S
_FEWEST_MINUTES = 1200  # of a day that counts


@dataclass
class Day:
    since_s: int
    base_w: float
    longest_s: dict[str | int, int] = field(default_factory=dict)  # by account, or by level
    traces: dict[str, Trace] = field(default_factory=dict)  # by account


class Usual:
    def __init__(self, lookout: Lookout, traces_in: Callable[[Look], Mapping[str, Trace]]) -> None:
        self._lookout, self._traces_in = lookout, traces_in
        self._days: dict[int, Day | None] = {}  # by when each began

    def forget(self) -> None:
        self._days.clear()

    def days(self) -> list[Day]:
        """Oldest first."""
        return [day for _, day in sorted(self._days.items()) if day]

    def work_on(self, now_s: int) -> bool:
        """Takes one look at most, so that no reading waits. True once it knows every day."""
        last_s = (now_s - _HINDSIGHT_S) // DAY_S * DAY_S - DAY_S
        wanted = range(last_s, last_s - _MOST_DAYS * DAY_S, -DAY_S)
        if wanted[0] in self._days and wanted[-1] in self._days:
            return True
        self._days = {since_s: self._days[since_s] for since_s in wanted if since_s in self._days}
        for since_s in (since_s for since_s in wanted if since_s not in self._days):
            look = self._lookout.look_until(since_s + DAY_S + _HINDSIGHT_S)
            self._days[since_s] = self._day_in(look, since_s) if look else None
            if look:
                return False
        return True

    def _day_in(self, look: Look, since_s: int) -> Day | None:
        until_s, traces = since_s + DAY_S, self._traces_in(look)
        if len((mains := unheated(look).between(since_s, until_s)).watts) < _FEWEST_MINUTES:
            return None
        day = Day(since_s, mains.low_w())
        for key, trace in keyed(traces, unexplained(look)).items():
            if len(trace.between(since_s, until_s).watts) >= _FEWEST_MINUTES / 2:
                runs = trace.runs()
                runs = runs[(runs[:, UNTIL_S] > since_s) & (runs[:, SINCE_S] < until_s)]
                day.longest_s[key] = int((runs[:, UNTIL_S] - runs[:, SINCE_S]).max(initial=0))
        for account in (account for account in traces if account in day.longest_s):
            day.traces[account] = deepcopy(traces[account].between(since_s, until_s))  # or it would keep the look
        return day
