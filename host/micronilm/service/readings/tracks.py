"""One series' watts over time, and how far they are settled."""

import math
from collections import deque

from micronilm.service.readings.pace import Pace
from micronilm.service.readings.series import Role, Rules, Series
from micronilm.service.readings.suspicions import UNQUESTIONED_S, Creep
from micronilm.table.holds import JITTER, MAINS_STALL_S, PLUG_STALL_S, STALL_LOAD_W, STALL_STEPS, UNEVEN_HOLD_S
from micronilm.table.units import DAY_S
from nilmcore.limits import MOST_WATTS

LONGEST_IDLE_S = 7 * DAY_S

_QUIET_PHASE_W = 200  # a phase that carries more than this is not steady for a whole day
_AT_REST = 1.05  # times the least that it has drawn: a home may stay there for hours,
_RESTFUL_S = 900  # if it has been steady for this long before
_LEAP_W = 25_000  # more than a flow heater draws
_LEAP_BORNE_OUT_S = 5  # a burst of messages is one reading


class Runs:
    """Each value lasts from its time until the next. None is not known."""

    def __init__(self, watts: float | None) -> None:
        self.runs: deque[tuple[float, float | None]] = deque([(-math.inf, watts)])
        self.sign = 1

    def write(self, since_s: float, watts: float | None) -> None:
        """In place of all that was written from then on."""
        runs = self.runs
        while runs and runs[-1][0] >= since_s:
            runs.pop()
        if not runs or runs[-1][1] != watts:
            runs.append((since_s, watts))

    def take(self, time_s: float) -> tuple[float | None, float]:
        """The watts at this time, and when they end. What is earlier is forgotten."""
        runs = self.runs
        while len(runs) > 1 and runs[1][0] <= time_s:
            runs.popleft()
        watts = runs[0][1]
        return None if watts is None else self.sign * watts, runs[1][0] if len(runs) > 1 else math.inf


class Track(Runs):
    """What a sensor of power and a counter have in common."""

    def __init__(self, series: Series, absent_w: float | None = None) -> None:
        super().__init__(absent_w)
        self.series = series
        self.sign = -1 if series.invert else 1
        self.watts: float | None = None  # the latest, unless the sensor is absent
        self.heard_s = -math.inf  # of its last value
        self.absent_since_s = -math.inf
        self.has_spoken = False  # if only to say that it has no value
        self.is_online: bool | None = None  # by its device's own word

    def present_w(self) -> float | None:
        """What it counts as now."""
        watts = self.runs[-1][1]
        return None if watts is None else self.sign * watts


class Power(Track):
    """A silence is a steady load or a dead sensor, and only its end tells which."""

    def __init__(self, series: Series, rules: Rules, absent_w: float | None = None) -> None:
        super().__init__(series, absent_w)
        self.absent_w = absent_w  # what it counts as while it has no value
        self.false_reading: tuple[float, float] | None = None  # the time and the watts of the latest
        self.creep = None if series.usual_unit or series.unit or rules.on_change else Creep()
        self._rules, self._pace = rules, Pace()
        self._vouched_s = -math.inf  # when another phase was last heard
        self._dormant_w: float | None = None  # what it had, for when another phase shows that the meter is alive
        self._peak_w, self._lowest_w = 0.0, math.inf
        self._leap: tuple[float, float | None] | None = None  # when it began, and what it counted as before

    def hear(self, watts: float | None, now_s: float) -> None:
        self.has_spoken, self._dormant_w = True, None
        if watts is None:
            self.fail(now_s)
            return
        if self.watts is not None and self.absent_since_s <= self.heard_s < now_s:
            self._pace.note(now_s - self.heard_s, self.watts, watts)
        self._judge_leap(watts, now_s)
        self.watts, self.heard_s, self.is_online = watts, now_s, self.is_online or None
        self.write(now_s, watts)
        if creep := self.creep:
            creep.hear(watts, now_s)
            if creep.is_false:
                self.write(creep.held_from_s, None)
            elif creep.is_cleared:
                self.creep = None

    def recall(self, watts: float | None, now_s: float) -> None:
        """A value of unknown age. It stands in for a quiet phase, but does not show that the meter is alive."""
        self.has_spoken = True
        if self.watts is None and watts is not None:
            if self.series.role is not Role.GRID and abs(watts) < STALL_LOAD_W:
                self.hear(watts, now_s)
            else:
                self._dormant_w = watts

    def vouch(self, now_s: float) -> None:
        """A quiet phase is alive while its siblings are."""
        watts = self._dormant_w if self.watts is None else self.watts
        if watts is None or self.is_online is False:
            return
        if self.heard_s == -math.inf:
            self.heard_s = now_s
        if abs(watts) < _QUIET_PHASE_W or now_s - self.heard_s < DAY_S:
            self.watts, self._vouched_s = watts, now_s
            if self._dormant_w is not None:
                self._dormant_w = None
                self.write(now_s, watts)

    def fail(self, since_s: float) -> None:
        if self.watts is not None:
            self._end_leap(is_false=True)
            self._end_creep()
            self.watts, self.absent_since_s = None, since_s
            self.write(since_s, self.absent_w)

    def cut_off(self, since_s: float) -> None:
        """By our own link, or by its device's. An export or an inverter that is idle will not say so again."""
        if self.watts is not None and (self.series.role is Role.GRID or abs(self.watts) >= STALL_LOAD_W):
            self._dormant_w = self.watts
            self.fail(min(since_s, self.due_s()))

    def pass_time(self, now_s: float) -> None:
        if self.creep:
            self.creep.pass_time(now_s)
        if self.watts is None or now_s - self.heard_s <= (self._rules.hold_s or UNEVEN_HOLD_S):
            return
        due_s, dead_s = self._limits_s()
        if now_s > dead_s:
            beat = self._pace.beat()
            self._dormant_w = None if beat and beat.is_sure else self.watts
            self._pace.note_gap()
            self.fail(due_s)

    def due_s(self) -> float:
        """Until when its value is booked without waiting for the next."""
        return math.inf if self.watts is None else self._limits_s()[0]

    def settled_s(self, now_s: float) -> float:
        held_s = self._leap[0] if self._leap else now_s
        if self.creep and not self.creep.is_false:
            held_s = min(held_s, self.creep.held_from_s)
        return held_s if now_s - self.heard_s <= 1 else min(held_s, self.due_s())

    def finish(self) -> None:
        self._end_leap(is_false=True)
        self._end_creep()

    def _limits_s(self) -> tuple[float, float]:
        """When the next reading is due, and when the sensor is dead without one."""
        heard_s, alive_s, rules = self.heard_s, max(self.heard_s, self._vouched_s), self._rules
        if rules.hold_s:
            return alive_s + rules.hold_s, alive_s + rules.hold_s
        may_beat = not rules.on_change or rules.is_recorded and self.series.role is Role.GRID
        beat = self._pace.beat() if may_beat else None
        idle_s = self._idle_s()
        if beat and (beat.is_sure or alive_s == heard_s and not (self.is_online or idle_s)):
            return heard_s + beat.due_s, heard_s + beat.patience_s
        if idle_s:
            return alive_s + idle_s, alive_s + idle_s
        if not beat and self._may_rest():
            return alive_s + PLUG_STALL_S, alive_s + PLUG_STALL_S
        usual_s = self._pace.usual_s
        stall_s = min(max(MAINS_STALL_S, STALL_STEPS * usual_s), PLUG_STALL_S)
        if rules.is_plug or abs(self.watts or 0) <= _AT_REST * self._lowest_w and self._pace.longest_s > _RESTFUL_S:
            stall_s = PLUG_STALL_S
        return alive_s + max(UNQUESTIONED_S, min(JITTER * usual_s, stall_s / 2)), alive_s + stall_s

    def _idle_s(self) -> float:
        """How long its value lasts because it is next to nothing, or 0."""
        return LONGEST_IDLE_S * (abs(self.watts or 0) < STALL_LOAD_W)

    def _may_rest(self) -> bool:
        return bool(self.is_online)

    def _judge_leap(self, watts: float, now_s: float) -> None:
        """A meter that restarts may send one huge reading."""
        if self._leap:
            if abs(watts) < abs(self.watts or 0) / 2:
                self._end_leap(is_false=True)
            elif now_s - self._leap[0] >= _LEAP_BORNE_OUT_S:
                self._end_leap(is_false=False)
        elif abs(watts) > max(_LEAP_W, 2 * self._peak_w) > abs(self.watts or 0) and not self._rules.is_judged:
            self._leap = now_s, self.runs[-1][1]
        if not self._leap and abs(watts) <= MOST_WATTS:
            self._peak_w, self._lowest_w = max(self._peak_w, abs(watts)), min(self._lowest_w, abs(watts))

    def _end_leap(self, *, is_false: bool) -> None:
        if self._leap and is_false:
            self.write(*self._leap)
            self.false_reading = self._leap[0], self.watts or 0
        self._leap = None

    def _end_creep(self) -> None:
        if self.creep and self.creep.is_likely:
            self.creep.is_false = True
            self.write(self.creep.held_from_s, None)
        elif self.creep:
            self.creep.held_from_s = math.inf
