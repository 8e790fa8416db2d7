"""The first pass over a history that arrives in pieces: it finds the pulses, and sums up each minute."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.discovery.batch import START, STOP, WATTS, BatchLearner, Pulses, Rows
from micronilm.discovery.grid import Grid
from micronilm.discovery.overlap import Placed
from micronilm.discovery.recogniser.minutes import Minutes, minutes_of
from micronilm.discovery.spool import Spool
from micronilm.table.frozen import Mask
from micronilm.table.spans import Seconds
from micronilm.table.units import DAY_S
from micronilm.table.wall_clock import to_wall
from nilmcore.discovery.learner import Learner
from nilmcore.discovery.scales import TICKS


@dataclass(frozen=True)
class History:
    pulses: Pulses
    placed: Placed  # the same pulses
    minutes: Minutes
    first_day_base_w: int


def read_history(
    marked: Iterable[tuple[pd.DataFrame, Mask]],
    learner: Learner,
    spool: Spool,
    zone: tzinfo,
    *,
    pulses: bool,
    online: bool,
    solar: bool,
) -> History:
    """Teaches the learner, unless the rows are too coarse for `pulses`. To it, frozen rows are a gap.

    The `spool` is given what the second pass needs. `solar` says whether a sensor measured that column.
    """
    teacher = _Teacher(learner, zone)

    def live_rows() -> Iterator[pd.DataFrame]:
        for piece, frozen in marked:
            live = piece[~frozen] if frozen.any() else piece
            always_on_w = np.zeros(len(piece), np.uint16)
            if len(live) and pulses:
                always_on_w[~frozen] = teacher.teach(live["time"].to_numpy(), live["mains"].to_numpy())
            spool.append(piece.assign(always_on=always_on_w, frozen=frozen))
            yield live

    minutes = minutes_of(live_rows(), has_solar=solar)
    found = teacher.batch.finish(hindsight=not online)
    starts, stops = (minutes.places(teacher.times_of(found[:, end])) for end in (START, STOP))
    return History(found, Placed(starts, stops, found[:, WATTS]), minutes, teacher.first_day_base_w)


class _Teacher:
    def __init__(self, learner: Learner, zone: tzinfo) -> None:
        self.batch = BatchLearner(learner)
        self.first_day_base_w = int(np.iinfo(np.uint16).max)
        self._zone, self._period_s = zone, learner.period_s
        self._grid = Grid(learner.period_s)
        self._landmarks = [np.array([[-1], [0]])]  # the number and time of a reading in each minute

    def teach(self, times_s: Seconds, mains_w: NDArray[np.int32]) -> NDArray[np.uint16]:
        """Returns what is always on in each row."""
        readings, follows_gap = self._grid.place(times_s)
        minutes = to_wall(times_s, self._zone) // 60
        always_on_w = self.batch.feed(Rows(readings, follows_gap, mains_w, (minutes % 1440).astype(np.int32)))
        if first_day_rows := np.searchsorted(readings, DAY_S // self._period_s):
            self.first_day_base_w = int(always_on_w[first_day_rows - 1])
        firsts = np.append(0, np.flatnonzero(minutes[1:] != minutes[:-1]) + 1)
        self._landmarks.append(np.array([readings[firsts], times_s[firsts]]))
        return always_on_w

    def times_of(self, ticks: NDArray[np.int64]) -> NDArray[np.float64]:
        readings, times_s = np.hstack(self._landmarks)
        landmark = readings.searchsorted(ticks.clip(0) // TICKS, "right") - 1
        return np.asarray(times_s[landmark] + (ticks / TICKS - readings[landmark]) * self._period_s)
