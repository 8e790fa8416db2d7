"""Cuts spans of any length, which follow one another, into whole seconds of flows."""

import math
from collections.abc import Callable

from micronilm.service.readings.series import Flows
from micronilm.table.units import JOULES_PER_WH
from nilmcore.limits import MOST_WATTS

Sink = Callable[[int, int, Flows | None], None]  # the first second, how many, and their mean
Sum = tuple[float, float, float]  # the watts of the grid, of the panels and of the battery

_MOST_LAG_WS = 200 * JOULES_PER_WH


class Seconds:
    def __init__(self, sink: Sink, *, has_solar: bool) -> None:
        self.falls_short = False  # the flows have added up to less than nothing, for longer than an inverter lags
        self._sink, self._has_solar = sink, has_solar
        self._known_s = self._grid_ws = self._solar_ws = self._battery_ws = 0.0  # so far in the second that is filling
        self._lag_ws = 0.0

    def add(self, since_s: float, until_s: float, flows_w: Sum | None) -> None:
        first, last = math.floor(since_s), math.floor(until_s)
        if last > first:
            if since_s > first:
                self._fill(flows_w, first + 1 - since_s)
                known_s = self._known_s
                mean_w = self._grid_ws, self._solar_ws, self._battery_ws
                self._give(
                    first,
                    1,
                    (mean_w[0] / known_s, mean_w[1] / known_s, mean_w[2] / known_s) if known_s >= 0.5 else None,
                )
                self._known_s = self._grid_ws = self._solar_ws = self._battery_ws = 0.0
                first += 1
            if last > first:
                self._give(first, last - first, flows_w)
        self._fill(flows_w, until_s - max(last, since_s))

    def _fill(self, flows_w: Sum | None, seconds: float) -> None:
        if flows_w and seconds:
            self._known_s += seconds
            self._grid_ws += flows_w[0] * seconds
            self._solar_ws += flows_w[1] * seconds
            self._battery_ws += flows_w[2] * seconds

    def _give(self, first_s: int, seconds: int, flows_w: Sum | None) -> None:
        while seconds and flows_w and self._has_solar and (self._lag_ws or sum(flows_w) < 0):
            self._sink(first_s, 1, flows_of(self._with_lag(flows_w)))
            first_s, seconds = first_s + 1, seconds - 1
        if seconds:
            self._sink(first_s, seconds, flows_of(flows_w))

    def _with_lag(self, flows_w: Sum) -> Sum | None:
        """An inverter reports the sun later than the meter. Its shortfall is lent, so that no energy is made up."""
        (grid_w, solar_w, battery_w), mains_w = flows_w, sum(flows_w)
        if self.falls_short and mains_w >= 0:
            self._lag_ws = 0
        self.falls_short = self._lag_ws > _MOST_LAG_WS
        if self.falls_short:
            return None
        lent_w = -mains_w if mains_w < 0 else -min(self._lag_ws, max(solar_w, 0), mains_w / 2)
        self._lag_ws += lent_w
        return grid_w, solar_w + lent_w, battery_w


def flows_of(flows_w: Sum | None) -> Flows | None:
    """With what the home uses. Readings past the limit are false ones."""
    if flows_w is None or (mains_w := sum(flows_w)) > MOST_WATTS or max(map(abs, flows_w)) > MOST_WATTS:
        return None
    return Flows(max(round(mains_w), 0), *flows_w)
