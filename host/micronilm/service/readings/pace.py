"""Whether a sensor keeps a beat: a longest silence, which it ends even when it has nothing new to say.

A P1 reader sends every second or ten. Tasmota and ESPHome send at a set period, and perhaps on a change as well. Shelly
and Zigbee2MQTT may send only changes, the latter in bursts. A restless load makes any of them look like a quick beat,
so the last few steps prove nothing. What counts is where the time of the last day or two went, and whether the readings
that ended those silences had any news.
"""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from micronilm.table.holds import JITTER, UNEVEN_HOLD_S
from micronilm.table.units import DAY_S

_QUICK_S = 20  # all steps up to this are alike, as none of them is near being a silence
_BIN_RATIO = 1.1
_FEWEST_BEATS = 3
_FEWEST_BEATS_WITH_NEWS = 6
_LEAST_SHARE = 0.1  # of the time passes in beats,
_MOST_LONGER_SHARE = 0.1  # and hardly any in longer silences, which are lost messages
_MISSED_BEATS = 3
_OUTDONE = 8  # times its longest silence yet, for a sensor whose beat has been no ceiling
_REPEATS_SHARE = 0.03  # fewer may be a slow heartbeat that happened to follow a change
_WELL_KNOWN_S = DAY_S // 4
_LATEST_STEPS = 10
_MOST_UNREPEATED = 100  # readings in a row
_USUAL_HEARTBEAT_S = 330  # a sensor that has never repeated itself may yet be a Tasmota with its default period

# How long a beat must be kept to be believed, if its readings are repeats, are nearly so, or are real changes.
_PROOF_BY_REPEATS_S, _PROOF_BY_NOISE_S, _PROOF_BY_CHANGES_S = 60, 600, 2700
_NOISE_W, _NOISE_SHARE = 10, 0.02


class Beat(NamedTuple):
    due_s: float  # after a reading, the next comes within this
    patience_s: float  # and after this the sensor is dead
    is_sure: bool  # it has repeated values, which a sensor that sends only changes never does


@dataclass
class _Silences:
    """Those of about one length."""

    count: float = 0
    time_s: float = 0
    repeats: float = 0
    proof: float = 0  # 1 is enough


class Pace:
    def __init__(self) -> None:
        self._bins: dict[int, _Silences] = {}
        self._time_s = self._count = 0.0
        self.longest_s = 0.0
        self._latest_s: deque[float] = deque(maxlen=_LATEST_STEPS)
        self._unrepeated = 0
        self._has_been_wrong = False
        self._beat: Beat | None = None
        self._is_judged = True

    @property
    def usual_s(self) -> float:
        """The median step."""
        count = 0.0
        for _, silences in sorted(self._bins.items()):
            if (count := count + silences.count) >= self._count / 2:
                return silences.time_s / silences.count
        return 1

    def note(self, step_s: float, earlier_w: float, watts: float) -> None:
        """A silence that was no gap."""
        place = 0 if step_s <= _QUICK_S else math.ceil(math.log(step_s / _QUICK_S, _BIN_RATIO))
        silences = self._bins.get(place) or self._bins.setdefault(place, _Silences())
        is_repeat = watts == earlier_w and step_s >= 0.5  # and not one burst
        if is_repeat and not self._has_been_wrong:
            proof_s = _PROOF_BY_REPEATS_S
        elif abs(watts - earlier_w) <= max(_NOISE_W, _NOISE_SHARE * abs(watts)):
            proof_s = _PROOF_BY_NOISE_S
        else:
            proof_s = _PROOF_BY_CHANGES_S
        self._unrepeated = 0 if is_repeat else self._unrepeated + 1
        self._latest_s.append(step_s)
        silences.count += 1
        silences.time_s += step_s
        silences.repeats += is_repeat
        silences.proof += step_s / proof_s
        self._time_s, self._count, self._is_judged = self._time_s + step_s, self._count + 1, False
        self.longest_s = max(self.longest_s, step_s)
        if self._time_s > 2 * DAY_S:
            self._fade()

    def note_gap(self) -> None:
        """It may have been no beat after all, or have been set to another. So it must be proved again."""
        self._has_been_wrong |= self.beat() is not None
        self._bins, self._beat = {}, None
        self._time_s = self._count = self.longest_s = 0

    def beat(self) -> Beat | None:
        if not self._is_judged:
            self._beat, self._is_judged = self._judged(), True
        return self._beat

    def _judged(self) -> Beat | None:
        longer_s = 0.0
        for place in sorted(self._bins, reverse=True):
            alike = [self._bins[near] for near in (place, place - 1) if near in self._bins]
            count, time_s = sum(each.count for each in alike), sum(each.time_s for each in alike)
            is_sure = sum(each.repeats for each in alike) >= max(2, _REPEATS_SHARE * count)
            is_sure &= self._unrepeated < _MOST_UNREPEATED
            if (
                count >= (_FEWEST_BEATS if is_sure else _FEWEST_BEATS_WITH_NEWS)
                and time_s > _LEAST_SHARE * self._time_s
                and sum(each.proof for each in alike) >= 1
            ):
                beat_s = time_s / count
                if sum(step_s > JITTER * max(beat_s, _QUICK_S) for step_s in self._latest_s) > 1:
                    return None  # it is giving that beat up
                outdone_s = self.longest_s * (_OUTDONE if longer_s else _MISSED_BEATS)
                least_s = UNEVEN_HOLD_S if is_sure else max(_USUAL_HEARTBEAT_S, outdone_s)
                return Beat(JITTER * beat_s + 1, max(least_s, _MISSED_BEATS * beat_s + 1), is_sure)
            if (longer_s := longer_s + self._bins[place].time_s) > _MOST_LONGER_SHARE * self._time_s:
                break
        if self._time_s > _WELL_KNOWN_S and self.longest_s < _USUAL_HEARTBEAT_S:  # too restless to reach any beat
            return Beat(_USUAL_HEARTBEAT_S, max(_USUAL_HEARTBEAT_S, _OUTDONE * self.longest_s), False)
        return None

    def _fade(self) -> None:
        halved = {
            place: _Silences(each.count / 2, each.time_s / 2, each.repeats / 2, each.proof / 2)
            for place, each in self._bins.items()
        }
        self._bins = {place: each for place, each in halved.items() if each.count >= 0.25}
        self._time_s, self._count = self._time_s / 2, self._count / 2
        self.longest_s = _QUICK_S * _BIN_RATIO ** max(self._bins, default=0)
