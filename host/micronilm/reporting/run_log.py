"""Every run of an appliance, for the clues that help an owner to tell what it is."""

from dataclasses import dataclass

import numpy as np

from micronilm.table.habits import Habit, RunCounter
from micronilm.table.spans import Floats, Seconds, Spans
from micronilm.table.units import DAY_S

_NEAR_S = 600
_LEAST_RUNS = 4
_LEAST_SHARE = 0.6
_LEAST_LIFT = 2  # how many times more often than at the same hour of another day
_OTHER_DAYS_S = DAY_S * np.array([-2, -1, 1, 2])


@dataclass(frozen=True)
class Runs:
    starts_s: Seconds
    ends_s: Seconds
    joules: Floats

    def share_with(self, others: "Runs") -> float:
        """The share of these runs that come with one of the others; 0 if chance or the time of day explains it."""
        if min(len(self.joules), len(others.joules)) < _LEAST_RUNS:
            return 0
        running = Spans(others.starts_s, others.ends_s, np.ones(len(others.joules)))

        def share(shift_s: int) -> float:
            before, after = self.starts_s + shift_s - _NEAR_S, self.ends_s + shift_s + _NEAR_S
            return float(np.mean(running.integral_until(after) > running.integral_until(before)))

        if (together := share(0)) < _LEAST_SHARE:
            return 0
        return together if together >= _LEAST_LIFT * np.mean([share(shift_s) for shift_s in _OTHER_DAYS_S]) else 0


class RunLog(RunCounter):
    def runs(self, habit: Habit) -> Runs:
        """Those that `finish` counted, which leaves out the smallest as blips."""
        joules, seconds = np.concatenate(self._sizes).T
        counted = np.sort(np.argsort(joules)[-habit.runs :])
        starts_s = np.concatenate(self._starts_s)[counted]
        return Runs(starts_s, starts_s + seconds[counted].astype(np.int64), joules[counted])
