"""Follows one appliance through a recording, counts its runs and keeps a real one that is typical of them."""

from dataclasses import dataclass

import numpy as np

from micronilm.table.runs import BLIP_SHARE, SINCE_S, UNTIL_S, Rules, runs_in, usual_pause_s
from micronilm.table.spans import Floats, Seconds, Spans
from micronilm.table.units import DAY_S, JOULES_PER_KWH

_ON_ABOVE_STANDBY_W = 10
_MOST_STANDBY_W = 50
_STANDBY_SAMPLE = 256
_FEW_ROWS = 20_000  # which take less time than loading numba does
_CLASSES_PER_E_FOLD = 5  # runs that differ by under about 20% in energy and length share one example
_SHAPE_POINTS = 120


@dataclass(frozen=True)
class Run:
    start_s: int
    duration_s: int
    watts: Floats
    """Mean power over equal slices of the run."""

    @property
    def kwh(self) -> float:
        return float(self.watts.mean()) * self.duration_s / JOULES_PER_KWH


@dataclass(frozen=True)
class Habit:
    runs: int
    running_s: int
    typical: Run
    last_s: int  # when the latest run began


class RunCounter:
    def __init__(self, kind: str = "") -> None:
        self._rules = Rules(1, 0, usual_pause_s(kind))  # the standby and the blips are told here, with hindsight
        self._open = Spans(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((1, 0)))
        self._sizes: list[Floats] = []  # rows of (watt-seconds, seconds)
        self._starts_s: list[Seconds] = []
        self._examples: dict[tuple[int, ...], Run] = {}

    def add(self, start_s: Seconds, end_s: Seconds, watts: Floats) -> None:
        on = np.flatnonzero(watts > _standby_w(watts) + _ON_ABOVE_STANDBY_W)
        if not len(on):
            return
        rows = Spans(
            np.concatenate([self._open.starts_s, start_s[on]]),
            np.concatenate([self._open.ends_s, end_s[on]]),
            np.hstack([self._open.watts, watts[None, on]]),
        )
        runs = self._runs_in(rows)
        # The last run may go on in the next chunk. Cutting it after a day keeps memory flat.
        over = runs if len(runs) and rows.ends_s[-1] - runs[-1, SINCE_S] > DAY_S else runs[:-1]
        self._record(rows, over)
        first = rows.starts_s.searchsorted(over[-1, UNTIL_S]) if len(over) else 0
        self._open = Spans(rows.starts_s[first:], rows.ends_s[first:], rows.watts[:, first:])

    def finish(self) -> Habit | None:
        """None if the appliance never ran."""
        self._record(self._open, self._runs_in(self._open))
        if not self._examples:
            return None
        sizes = np.concatenate(self._sizes)
        # Weighted by energy, or a crowd of false blips would outvote the runs that matter.
        middle = np.quantile(sizes, 0.5, axis=0, weights=sizes[:, 0], method="inverted_cdf")
        nearest = min(self._examples, key=lambda key: float(np.abs(key - _class_of(middle)).sum()))
        real = sizes[:, 0] >= BLIP_SHARE * middle[0]
        last_s = int(np.concatenate(self._starts_s)[real][-1])
        return Habit(int(real.sum()), int(sizes[real, 1].sum()), self._examples[nearest], last_s)

    def _runs_in(self, rows: Spans) -> Seconds:
        return runs_in(rows.starts_s, rows.ends_s, rows.watts[0], self._rules, native=len(rows.starts_s) > _FEW_ROWS)

    def _record(self, rows: Spans, runs: Seconds) -> None:
        if not len(runs):
            return
        start_s, end_s = runs[:, SINCE_S], runs[:, UNTIL_S]
        sizes = np.column_stack([(rows.integral_until(end_s) - rows.integral_until(start_s))[0], end_s - start_s])
        self._sizes.append(sizes)
        self._starts_s.append(start_s)
        for run, key in enumerate(map(tuple, _class_of(sizes).tolist())):
            if key not in self._examples:
                self._examples[key] = _example(rows, int(start_s[run]), int(end_s[run]))


def _standby_w(watts: Floats) -> float:
    sample = np.sort(watts[:: len(watts) // _STANDBY_SAMPLE + 1])
    lowest_w = float(sample[len(sample) // 20])
    return lowest_w if lowest_w <= _MOST_STANDBY_W else 0


def _class_of(sizes: Floats) -> Seconds:
    return np.array(np.rint(_CLASSES_PER_E_FOLD * np.log(sizes)), np.int64)


def _example(rows: Spans, start_s: int, end_s: int) -> Run:
    edges_s = np.linspace(start_s, end_s, min(_SHAPE_POINTS, end_s - start_s) + 1).round().astype(np.int64)
    return Run(start_s, end_s - start_s, np.diff(rows.integral_until(edges_s)[0]) / np.diff(edges_s))
