"""Cuts spans of any length, which follow one another, into whole seconds of flows."""

import math
from collections.abc import Callable, Set
from typing import NamedTuple

from micronilm.service.readings.series import Flows, Role
from micronilm.table.units import JOULES_PER_WH
from nilmcore.limits import MOST_WATTS

Sink = Callable[[int, int, Flows | None], None]  # the first second, how many, and their mean

_MOST_LAG_WS = 200 * JOULES_PER_WH


class Sum(NamedTuple):
    """The watts of a source's series, added up by their roles."""

    grid: float = 0
    solar: float = 0
    battery: float = 0
    both_ways: float = 0

    @property
    def mains(self) -> float:
        return self.grid + self.solar + self.battery


class Seconds:
    def __init__(self, sink: Sink, roles: Set[Role]) -> None:
        self.has_inverter = Role.SOLAR in roles or Role.BATTERY in roles
        self.falls_short = False  # the flows have added up to less than nothing, for longer than an inverter lags
        self._sink, self._has_battery = sink, Role.BATTERY in roles
        self._filling: list[tuple[float, Sum]] = []  # what is known of the present second: how long, and the watts
        self._lag_ws = 0.0

    def add(self, since_s: float, until_s: float, flows_w: Sum | None) -> None:
        first, last = math.floor(since_s), math.floor(until_s)
        if last > first:
            if since_s > first:
                self._fill(flows_w, first + 1 - since_s)
                self._give(first, 1, _mean(self._filling))
                self._filling.clear()
                first += 1
            if last > first:
                self._give(first, last - first, flows_w)
        self._fill(flows_w, until_s - max(last, since_s))

    def _fill(self, flows_w: Sum | None, seconds: float) -> None:
        if flows_w and seconds:
            self._filling.append((seconds, flows_w))

    def _give(self, first_s: int, seconds: int, flows_w: Sum | None) -> None:
        while seconds and flows_w and self.has_inverter and (self._lag_ws or flows_w.mains < 0):
            self._sink(first_s, 1, flows_of(self._with_lag(flows_w)))
            first_s, seconds = first_s + 1, seconds - 1
        if (flows := flows_of(flows_w)) and flows.both_ways and not self.has_inverter:
            flows = flows._replace(mains=round(flows.imported))  # the home used at least that
        if seconds:
            self._sink(first_s, seconds, flows)

    def _with_lag(self, flows_w: Sum) -> Sum | None:
        """An inverter reports later than the meter. Its shortfall is lent, so that no energy is made up."""
        mains_w = flows_w.mains
        if self.falls_short and mains_w >= 0:
            self._lag_ws = 0
        self.falls_short = self._lag_ws > _MOST_LAG_WS
        if self.falls_short:
            return None
        is_the_batterys = self._has_battery and flows_w.solar <= 0
        most_repaid_w = min(self._lag_ws, mains_w / 2, math.inf if is_the_batterys else max(flows_w.solar, 0))
        lent_w = -mains_w if mains_w < 0 else -most_repaid_w
        self._lag_ws += lent_w
        if is_the_batterys:
            return flows_w._replace(battery=flows_w.battery + lent_w)
        return flows_w._replace(solar=flows_w.solar + lent_w)


def flows_of(flows_w: Sum | None) -> Flows | None:
    """With what the home uses. Readings past the limit are false ones."""
    if flows_w is None or flows_w.mains > MOST_WATTS or max(map(abs, flows_w)) > MOST_WATTS:
        return None
    return Flows(max(round(flows_w.mains), 0), *flows_w)


def _mean(spans: list[tuple[float, Sum]]) -> Sum | None:
    """Of a second that is mostly known."""
    if (known_s := sum(seconds for seconds, _ in spans)) < 0.5:
        return None
    energies_ws = ([watts * seconds for watts in flows_w] for seconds, flows_w in spans)
    return Sum(*(sum(each_ws) / known_s for each_ws in zip(*energies_ws, strict=True)))
