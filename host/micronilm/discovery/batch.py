"""Feeds whole arrays of readings through the board's learner at native speed, and notes each pulse that it settles."""

from array import array
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from micronilm.jit import compiled, interpreted, widened
from nilmcore.discovery import pulses
from nilmcore.discovery.background import BASE
from nilmcore.discovery.learner import Learner
from nilmcore.discovery.observer import Observer, forget_recent, observe, settle
from nilmcore.discovery.scales import TICKS, since
from nilmcore.discovery.signatures import FEATURES, owner
from nilmcore.discovery.slots import CLOCK, Memory

# A noted pulse. Its times are in ticks from the first reading, and its owner is a find's identity or 0.
START, STOP, WATTS, OWNER, _FEATURES = range(5)
_COLUMNS = _FEATURES + FEATURES
_MOST_WAITING = (pulses.PULSES_END - pulses.RISES_END) // pulses.FIELDS
_MOST_INTERPRETED_READINGS = 60_000  # half a second, where compiling the learner takes twelve

Pulses = NDArray[np.int64]


class Rows(NamedTuple):
    readings: NDArray[np.int64]  # their numbers on the grid
    follows_gap: NDArray[np.bool_]
    mains_w: NDArray[np.int32]
    minutes: NDArray[np.int32]  # of the day


@compiled
def _observe_rows(
    observer: Observer,
    taken: int,
    readings: NDArray[np.int64],
    mains_w: NDArray[np.int32],
    minutes: NDArray[np.int32],
    breaks: NDArray[np.bool_],
    always_on_w: NDArray[np.uint16],
    noted: Pulses,
) -> int:
    """Before each row that `breaks` marks, and `breaks` has one more, the waiting pulses are settled.

    `mains_w` and `minutes` begin with the row before the first. So many readings have been `taken` already.
    """
    memory, count, row = observer.memory, 0, 0
    while row < len(breaks):
        if breaks[row]:
            settled = settle(observer, minutes[row], True)
            if not settled:
                forget_recent(observer.recent)
                breaks[row] = False
        elif row < len(readings):
            settled = False
            if taken <= readings[row]:
                latest = row + 1 if taken == readings[row] else row
                settled = observe(observer, mains_w[latest], minutes[row + 1])
                taken += 1
            if taken > readings[row]:
                always_on_w[row] = min(mains_w[row + 1], observer.recent.background[BASE])
                row += 1
        else:
            break
        if settled:
            now = taken * TICKS
            slot = observer.settled[pulses.OWNING_SLOT] - 1
            noted[count, START] = now - since(observer.settled[pulses.START], memory.head[CLOCK])
            noted[count, STOP] = now - since(observer.settled[pulses.STOP], memory.head[CLOCK])
            noted[count, WATTS] = observer.settled[pulses.WATTS]
            noted[count, OWNER] = memory.identities[slot] if slot >= 0 else 0
            for feature in range(FEATURES):
                noted[count, _FEATURES + feature] = observer.features[feature]
            count += 1
    return count


@compiled
def _relabel(memory: Memory, features: NDArray[np.int64], owners: NDArray[np.int64]) -> None:
    for pulse in range(len(owners)):
        slot = owner(memory.signatures, features[pulse])
        owners[pulse] = memory.identities[slot] if slot >= 0 else 0


class BatchLearner:
    """Keeps the learner's state from one array to the next."""

    _taken_by_all = 0  # in this process, since many short tables repay compiling as one long one does

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self._observer: Observer = widened(learner.observer)
        self._noted: list[Pulses] = []
        self._last_minute = -1
        self._last_w = 0
        self._taken = 0

    def feed(self, rows: Rows) -> NDArray[np.uint16]:
        """Learn from these rows. Returns what is always on in each."""
        always_on_w = self._run(rows, ends=False)
        self._taken = int(rows.readings[-1]) + 1
        self._last_w, self._last_minute = int(rows.mains_w[-1]), int(rows.minutes[-1])
        return always_on_w

    def finish(self, *, hindsight: bool) -> Pulses:
        """Give the learner what was learned. Returns every pulse, owned as it was booked or as is known now."""
        nothing = np.empty(0, np.int32)
        self._run(Rows(np.empty(0, np.int64), np.empty(0, np.bool_), nothing, nothing), ends=True)
        for table, learned in zip(self._learner.memory, self._observer.memory, strict=True):
            table[:] = array(table.typecode, learned.tolist())
        noted = np.concatenate(self._noted)
        if hindsight:
            _relabel(self._observer.memory, noted[:, _FEATURES:], noted[:, OWNER])
        return noted

    def _run(self, rows: Rows, *, ends: bool) -> NDArray[np.uint16]:
        always_on_w = np.empty(len(rows.readings), np.uint16)
        noted = np.empty((len(rows.readings) + 2 * _MOST_WAITING, _COLUMNS), np.int64)
        mains_w, minutes = np.insert(rows.mains_w, 0, self._last_w), np.insert(rows.minutes, 0, self._last_minute)
        breaks = np.append(rows.follows_gap, ends)
        BatchLearner._taken_by_all += int(rows.readings.max(initial=self._taken)) - self._taken
        is_little = BatchLearner._taken_by_all <= _MOST_INTERPRETED_READINGS
        observe_rows = interpreted(_observe_rows) if is_little else _observe_rows
        count = observe_rows(self._observer, self._taken, rows.readings, mains_w, minutes, breaks, always_on_w, noted)
        self._noted.append(noted[:count].copy())
        return always_on_w
