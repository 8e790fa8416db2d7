"""Feeds whole arrays of readings through the board's learner at native speed, and notes each pulse that it settles."""

from array import array

import numpy as np
from numpy.typing import NDArray

from micronilm.jit import compiled, widened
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

Pulses = NDArray[np.int64]


@compiled
def _replay(
    observer: Observer,
    first_row: int,
    mains_w: NDArray[np.int32],
    minutes: NDArray[np.int32],
    breaks: NDArray[np.bool_],
    always_on_w: NDArray[np.uint16],
    noted: Pulses,
) -> int:
    """Before each row that `breaks` marks, and `breaks` has one more, the waiting pulses are settled."""
    memory, count, row = observer.memory, 0, 0
    while row < len(breaks):
        if breaks[row]:
            settled = settle(observer, minutes[row], True)
            if not settled:
                forget_recent(observer.recent)
                breaks[row] = False
        elif row < len(mains_w):
            settled = observe(observer, mains_w[row], minutes[row + 1])
            always_on_w[row] = min(mains_w[row], observer.recent.background[BASE])
            row += 1
        else:
            break
        if settled:
            now = (first_row + row) * TICKS
            slot = owner(memory.signatures, observer.features)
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


class Replay:
    """Keeps the learner's state from one array to the next."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        self._observer: Observer = widened(learner.observer)
        self._noted: list[Pulses] = []
        self._last_minute = -1
        self.rows = 0

    def feed(
        self, mains_w: NDArray[np.int32], minutes: NDArray[np.int32], follows_gap: NDArray[np.bool_]
    ) -> NDArray[np.uint16]:
        """Learn from these readings, taken at these minutes of the day. Returns what is always on in each."""
        return self._run(mains_w, minutes, np.append(follows_gap, False))

    def finish(self, *, hindsight: bool) -> Pulses:
        """Give the learner what was learned. Returns every pulse, owned as it was booked or as is known now."""
        self._run(np.empty(0, np.int32), np.empty(0, np.int32), np.ones(1, np.bool_))
        for table, learned in zip(self._learner.memory, self._observer.memory, strict=True):
            table[:] = array(table.typecode, learned.tolist())
        noted = np.concatenate(self._noted)
        if hindsight:
            _relabel(self._observer.memory, noted[:, _FEATURES:], noted[:, OWNER])
        return noted

    def _run(
        self, mains_w: NDArray[np.int32], minutes: NDArray[np.int32], breaks: NDArray[np.bool_]
    ) -> NDArray[np.uint16]:
        always_on_w = np.empty(len(mains_w), np.uint16)
        noted = np.empty((len(mains_w) + 2 * _MOST_WAITING, _COLUMNS), np.int64)
        minutes = np.insert(minutes.astype(np.int32), 0, self._last_minute)
        count = _replay(self._observer, self.rows, np.array(mains_w, np.int32), minutes, breaks, always_on_w, noted)
        self._noted.append(noted[:count].copy())
        self._last_minute = int(minutes[-1])
        self.rows += len(mains_w)
        return always_on_w
