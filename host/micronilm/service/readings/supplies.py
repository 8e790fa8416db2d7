"""Inverters and batteries. They may sleep, and then count as 0 W; one that goes missing at work leaves a gap."""

import math

import numpy as np

from micronilm.service.readings.series import Rules, Series
from micronilm.service.readings.suspicions import NEAR_LIMIT, Freeze
from micronilm.service.readings.tracks import LONGEST_IDLE_S, Power
from micronilm.table.flows import NOISE_W
from micronilm.table.inverter import DUSK_SHARE, MOST_IDLE_W, counts_below_zero
from micronilm.table.units import HOUR_S

_CHANGES_TO_KNOW_A_LIMIT = 20
_DUSK_S = HOUR_S
_STUCK_AT_NIGHT_S = HOUR_S
_SIGN_AWAITED_S = 6 * HOUR_S
_SIGN_PROVED_S = 30  # by a sum below zero; an inverter may report that much later than the meter
_SIGN_PROVED_W = 1500  # by steps that the grid mirrors
_STEP_S = 60


class Supply(Power):
    def __init__(self, series: Series, rules: Rules) -> None:
        super().__init__(series, rules, absent_w=0)
        self.was_at_work = False  # when it went missing
        self._changes, self._changed_s = 0, 0.0

    def hear(self, watts: float | None, now_s: float) -> None:
        if watts is not None and watts != self.watts:
            self._changes, self._changed_s = self._changes + 1, now_s
        super().hear(watts, now_s)
        if watts is not None:
            self.was_at_work = abs(watts) > self._most_at_rest_w()
            self.absent_w = None if self.was_at_work else 0

    def _most_at_rest_w(self) -> float:
        return MOST_IDLE_W

    def _idle_s(self) -> float:
        return LONGEST_IDLE_S * (abs(self.watts or 0) <= MOST_IDLE_W)

    def _may_rest(self) -> bool:
        is_at_limit = self._changes > _CHANGES_TO_KNOW_A_LIMIT and abs(self.watts or 0) >= NEAR_LIMIT * self._peak_w
        return is_at_limit or super()._may_rest()


class Solar(Supply):
    def __init__(self, series: Series, rules: Rules, is_turned: bool | None) -> None:
        super().__init__(series, rules)
        self.stuck_w: float | None = None  # a value that it goes on repeating, and that cannot be right
        self.orientation = Orientation(is_turned) if series.invert is None else None
        self._freeze = Freeze(rests_at_zero=True)
        self._lit_at_night_s = math.inf
        self._follow_orientation()

    def hear(self, watts: float | None, now_s: float) -> None:
        if watts is not None and watts == self.stuck_w:
            return
        self.stuck_w = None
        if watts != self.watts:
            self._lit_at_night_s = math.inf
        super().hear(watts, now_s)
        if watts is not None:
            self._freeze.hear(-abs(watts) if abs(watts) > MOST_IDLE_W else 0, now_s)
            if self._freeze.is_false:
                self._stick(self._freeze.held_from_s)

    def fail(self, since_s: float) -> None:
        super().fail(since_s)
        self._freeze.hear(None, since_s)
        self._lit_at_night_s = math.inf

    def mind(self, now_s: float, rest_w: float | None, is_dark: bool) -> None:
        """`rest_w` is the sum of the other series."""
        if self.orientation:
            self.orientation.mind(now_s, self.watts, rest_w, is_dark)
            self._follow_orientation()
        if self.watts is None:
            self._mind_absence(now_s, rest_w is not None and rest_w < -MOST_IDLE_W, is_dark)
        elif is_dark and self.sign * self.watts > MOST_IDLE_W and rest_w is not None and rest_w > NOISE_W:
            self._lit_at_night_s = min(self._lit_at_night_s, now_s)
            if now_s - self._lit_at_night_s > _STUCK_AT_NIGHT_S:
                self.absent_w = 0
                self._stick(self._lit_at_night_s)
        else:
            self._lit_at_night_s = math.inf

    def settled_s(self, now_s: float) -> float:
        signed_s = self.orientation.held_from_s if self.orientation else math.inf
        return min(super().settled_s(now_s), self._freeze.held_from_s, self._lit_at_night_s, signed_s)

    def finish(self) -> None:
        super().finish()
        if self.orientation:
            self.orientation.guess()
            self._follow_orientation()

    def _most_at_rest_w(self) -> float:
        return max(MOST_IDLE_W, DUSK_SHARE * self._peak_w)

    def _idle_s(self) -> float:
        """It may fall asleep without a last reading of 0 W."""
        return _DUSK_S if NOISE_W <= self.sign * (self.watts or 0) <= MOST_IDLE_W else super()._idle_s()

    def _mind_absence(self, now_s: float, is_producing: bool, is_dark: bool) -> None:
        self.was_at_work |= is_producing
        if is_producing or is_dark:
            self.absent_w = None if is_producing else 0
            if self.absent_w != self.runs[-1][1]:
                self.write(now_s, self.absent_w)

    def _stick(self, since_s: float) -> None:
        watts = self.watts
        self.fail(since_s)
        self.stuck_w = watts

    def _follow_orientation(self) -> None:
        if self.orientation:
            self.sign = -1 if self.orientation.is_turned else 1


class Orientation:
    """Whether a series is below zero as it produces, or as it charges a battery. Until that shows, its watts wait."""

    def __init__(self, is_turned: bool | None) -> None:
        self.is_turned = is_turned
        self.held_from_s = math.inf
        self._began_in_the_dark = self._could_be_turned = False
        self._extremes_w = 0.0, 0.0
        self._impossible_since_s = math.inf
        self._step: tuple[float, float, float] | None = None  # when it began, with the watts and the rest
        self._votes_w = 0.0

    def mind(self, now_s: float, watts: float | None, rest_w: float | None, is_dark: bool) -> None:
        lowest_w, highest_w = self._extremes_w
        if watts is not None and not lowest_w <= watts <= highest_w:
            self._extremes_w = min(lowest_w, watts), max(highest_w, watts)
            self._could_be_turned = counts_below_zero(np.array(self._extremes_w))
            if watts > MOST_IDLE_W and not self._could_be_turned:
                self._decide(False)
        if self.is_turned or not self._could_be_turned:
            return
        if self.is_turned is None and self.held_from_s == math.inf:
            self.held_from_s, self._began_in_the_dark = now_s, is_dark
        if watts is not None and rest_w is not None:
            self._weigh(now_s, watts, rest_w)
        if now_s - self.held_from_s > _SIGN_AWAITED_S:
            self.guess()

    def guess(self) -> None:
        if self.held_from_s < math.inf:
            self._decide(not self._began_in_the_dark or self._impossible_since_s < math.inf)

    def _weigh(self, now_s: float, watts: float, rest_w: float) -> None:
        """With the right sign the home's use is never below zero, and does not follow the series' steps."""
        is_impossible = max(watts, watts + rest_w) < -MOST_IDLE_W
        self._impossible_since_s = min(self._impossible_since_s, now_s) if is_impossible else math.inf
        began_s, earlier_w, earlier_rest_w = self._step = self._step or (now_s, watts, rest_w)
        if now_s - began_s >= _STEP_S:
            step_w, rest_step_w = watts - earlier_w, rest_w - earlier_rest_w
            self._votes_w += abs(rest_step_w + step_w) - abs(rest_step_w - step_w)
            self._step = now_s, watts, rest_w
        if now_s - self._impossible_since_s >= _SIGN_PROVED_S or self._votes_w > _SIGN_PROVED_W:
            self._decide(True)
        elif self._votes_w < -_SIGN_PROVED_W:
            self._decide(False)

    def _decide(self, is_turned: bool) -> None:
        self.is_turned, self.held_from_s, self._votes_w = is_turned, math.inf, 0
