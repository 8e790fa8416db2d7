"""An energy counter as watts: each rise is spread over the time since the one before."""

import math
from itertools import pairwise

from micronilm.service.readings.series import Role, Series
from micronilm.service.readings.suspicions import UNQUESTIONED_S
from micronilm.service.readings.tracks import Track
from micronilm.table.holds import MAINS_STALL_S, STALL_LOAD_W
from micronilm.table.plausible import FALLS_OF_A_NET_COUNTER, LARGEST_STEP_BACK_WH, LEAST_JUMP_WH, RESET_SHARE
from micronilm.table.units import DAY_S, HOUR_S, JOULES_PER_WH
from nilmcore.limits import MOST_WATTS

_FIRST_WAIT_S, _LONGEST_WAIT_S = 900, HOUR_S + 300
_JUMPS_OF_A_WRONG_UNIT = 3


class Counter(Track):
    """No outage loses its energy, as the next reading has it all. Its runs are 0 W from its last rise."""

    def __init__(self, series: Series) -> None:
        super().__init__(series, None if series.role is Role.GRID else 0)
        self.changed_s = -math.inf
        self._wh: float | None = None  # as far as it is written
        self._dormant_wh: float | None = None
        self._odd_wh: float | None = None  # a reading that does not fit, until the next says why
        self._latest_wh, self._falls, self._jumps = 0.0, 0, 0
        self._is_net = False
        self._finest_wh = self._quickest_s = math.inf
        self._awaited_until_s = -math.inf

    @property
    def has_wrong_unit(self) -> bool:
        return self._jumps >= _JUMPS_OF_A_WRONG_UNIT

    @property
    def longest_still_s(self) -> float:
        """While a home draws anything. A counter of whole kWh may not move for many hours."""
        return max(MAINS_STALL_S, self._finest_wh * JOULES_PER_WH / STALL_LOAD_W if self._finest_wh < math.inf else 0)

    def resume(self, since_s: float, wh: float) -> None:
        """From what an earlier run had booked."""
        self._start(wh, since_s)
        self._awaited_until_s = math.inf

    def wh_at(self, time_s: float) -> float | None:
        later_ws = sum(
            (watts or 0) * max(0, until_s - max(since_s, time_s))
            for (since_s, watts), (until_s, _) in pairwise(self.runs)
        )
        return None if self._wh is None else self._wh - later_ws / JOULES_PER_WH

    def hear(self, wh: float | None, now_s: float, taken_s: float) -> None:
        """What was before `taken_s` is booked already, so a rise goes after it."""
        self.has_spoken, self._awaited_until_s = True, -math.inf
        if wh is None:
            self.fail(now_s)
            return
        self.heard_s, self.watts = now_s, self.watts or 0
        if self._wh is None:
            self._start(wh, now_s)
        elif wh != self._odd_wh and now_s > (since_s := max(self.changed_s, taken_s)):
            self._count(wh, since_s, now_s)
        self._latest_wh = wh

    def recall(self, wh: float | None) -> None:
        self.has_spoken, self._dormant_wh = True, wh

    def vouch(self, now_s: float) -> None:
        """Another series has changed. A tariff that is not running has not, and need not be sent again."""
        if self._wh is None and self._dormant_wh is not None:
            self.hear(self._dormant_wh, now_s, now_s)
        self._awaited_until_s = min(self._awaited_until_s, now_s + _FIRST_WAIT_S)

    def fail(self, since_s: float) -> None:
        if self.watts is not None:
            self.watts, self.absent_since_s = None, since_s

    def cut_off(self, _since_s: float) -> None:
        self._awaited_until_s = math.inf

    def due_s(self) -> float:
        return self.heard_s + max(UNQUESTIONED_S, self._wait_s())

    def present_w(self) -> float | None:
        return None if self.has_wrong_unit or self.runs[-1][1] is None else self.sign * (self.watts or 0)

    def settled_s(self, now_s: float, others_changed_s: float) -> float:
        """While only it can say what the home uses, it is waited for. Beside others, one that stands still is idle."""
        if self._wh is None:
            return now_s
        is_missed = self.watts is None and self.series.role is Role.GRID and self.heard_s > -math.inf
        if is_missed and others_changed_s - self.heard_s > DAY_S:
            self._wh = None
            self.write(self.changed_s, None)
        idle_until_s = others_changed_s - self._wait_s()
        if is_missed or now_s < self._awaited_until_s or idle_until_s <= self.changed_s:
            return self.changed_s
        self.watts = self.watts and 0
        return idle_until_s

    def _wait_s(self) -> float:
        """Long enough for it to have counted anything but a trickle."""
        if self._finest_wh == math.inf:
            return _FIRST_WAIT_S
        return min(max(self._finest_wh * JOULES_PER_WH / STALL_LOAD_W, 2 * self._quickest_s), _LONGEST_WAIT_S)

    def _start(self, wh: float, now_s: float) -> None:
        self._wh = self._latest_wh = wh
        self.changed_s = now_s
        self.write(now_s, 0)

    def _count(self, wh: float, since_s: float, now_s: float) -> None:
        assert self._wh is not None
        if (odd_wh := self._odd_wh) is not None and not (
            self._fits(self._wh, wh, now_s) and abs(wh - self._wh) < abs(wh - odd_wh)
        ):  # it has gone on from the odd reading, so it was reset or replaced
            is_from_zero = odd_wh < self._wh / 2 and self._fits(0, odd_wh, now_s)
            self._jumps += odd_wh > self._wh
            self._wh = 0 if is_from_zero else odd_wh
        self._odd_wh = None
        if not self._fits(self._wh, wh, now_s):
            self._odd_wh = wh
            if self._jumps:
                self.write(since_s, None)
                self.changed_s = now_s
            return
        if wh != self._latest_wh:
            self._falls = self._falls + 1 if wh < self._latest_wh else 0
        self._is_net |= self._falls >= FALLS_OF_A_NET_COUNTER and self.series.role in (Role.GRID, Role.BATTERY)
        if (rise_wh := wh - self._wh) > 0 or rise_wh < 0 and self._is_net:
            self._finest_wh = min(self._finest_wh, abs(rise_wh))
            self._quickest_s = min(self._quickest_s, now_s - self.changed_s)
            self.watts = rise_wh * JOULES_PER_WH / (now_s - since_s)
            self.write(since_s, self.watts)
            self._start(wh, now_s)
            self._jumps = 0

    def _fits(self, earlier_wh: float, wh: float, now_s: float) -> bool:
        most_wh = max(LEAST_JUMP_WH, MOST_WATTS * (now_s - self.changed_s) / JOULES_PER_WH)
        is_reset = wh < earlier_wh and wh < RESET_SHARE * earlier_wh
        if self._is_net:
            return abs(wh - earlier_wh) <= most_wh and not (is_reset and earlier_wh - wh > LARGEST_STEP_BACK_WH)
        return not is_reset and -LARGEST_STEP_BACK_WH <= wh - earlier_wh <= most_wh
