"""Readings that keep coming, and may still be false. While that is open they wait, from `held_from_s`."""

import math

import numpy as np

from micronilm.table.freezes import Freezes
from micronilm.table.plausible import CREEPING_SHARE, FEWEST_RISES, MOST_MEAN_WATTS, NOTHING_W
from micronilm.table.units import HOUR_S

UNQUESTIONED_S = 300  # how long a value is booked as time passes, with nothing to bear it out
NEAR_LIMIT = 0.95  # of the most that has been seen: an inverter or a battery rests at its limit

_JUDGED_EVERY_S = 60
_ABOVE_ANY_IMPORT_W = 1e6  # that rule gives any export a whole day, and here only one at its limit may rest
_ROWS_AT_ONCE = 4096
_FIRST_RISE_S = UNQUESTIONED_S + 30


class Freeze:
    """A logger that repeats its last value, by the rule that every command has for a table. Export is below zero."""

    def __init__(self, *, rests_at_zero: bool) -> None:
        self._rests_at_zero = rests_at_zero
        self.held_from_s = math.inf
        self.is_false = False
        self._freezes = Freezes()
        self._rows: list[tuple[int, int]] = []
        self._watts: float | None = None
        self._lowest_w = self._judge_at_s = 0.0

    def hear(self, watts: float | None, now_s: float) -> None:
        if watts != self._watts:
            self._watts, self._judge_at_s = watts, now_s + UNQUESTIONED_S
            self.held_from_s, self.is_false = math.inf, False
        if watts is None:
            return
        self._lowest_w = min(self._lowest_w, watts)
        self._rows.append((int(now_s), round(100 * (watts + _ABOVE_ANY_IMPORT_W * (watts < 0)))))
        is_due = now_s >= self._judge_at_s and not self.is_false and not self._may_rest_at(watts)
        if is_due or len(self._rows) >= _ROWS_AT_ONCE:
            times_s, values = np.array(self._rows).T
            self._freezes.watch(times_s, values)
            self._rows.clear()
        if is_due:
            self.is_false = bool(self._freezes.among(times_s[-1:])[0])
            is_live = self._freezes.is_settled(int(now_s)) and not self.is_false
            self.held_from_s = math.inf if is_live else min(self.held_from_s, self._judge_at_s)
            self._judge_at_s = now_s + _JUDGED_EVERY_S

    def _may_rest_at(self, watts: float) -> bool:
        """An export or an inverter rests at its limit."""
        return self._rests_at_zero and abs(watts) <= NOTHING_W or 0 > watts <= NEAR_LIMIT * self._lowest_w


class Creep:
    """A value with no unit that has only ever crept up, as a counter of kWh does. No power does so for long."""

    def __init__(self) -> None:
        self.held_from_s = math.inf
        self.is_likely = self.is_false = self.is_cleared = False
        self._first: tuple[float, float] | None = None
        self._latest, self._rises, self._rose_s = 0.0, 0, 0.0

    def hear(self, value: float, now_s: float) -> None:
        first_s, first = self._first = self._first or (now_s, value)
        if value > self._latest > 0:
            self._rises, self._rose_s = self._rises + 1, now_s
        most_kwh = 1 + MOST_MEAN_WATTS / 1000 * (now_s - first_s) / HOUR_S
        self.is_cleared = value < self._latest or not 0 <= value - first < min(most_kwh, CREEPING_SHARE * first)
        self._latest = value
        self.is_likely = not self.is_cleared and self._rises >= FEWEST_RISES
        self.is_false = self.is_likely and now_s - first_s >= HOUR_S
        self.held_from_s = min(self.held_from_s, now_s)
        self.pass_time(now_s)

    def pass_time(self, now_s: float) -> None:
        """A whole number that stands still is taken for watts at once, and a fraction if it has not soon risen."""
        if self._first and not self.is_likely:
            until_s = self._rose_s + HOUR_S if self._rises else self._first[0] + _FIRST_RISE_S * bool(self._latest % 1)
            if self.is_cleared or now_s >= until_s:
                self.held_from_s = math.inf
