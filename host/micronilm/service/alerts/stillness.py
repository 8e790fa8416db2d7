"""Whether a fridge has stopped, by two witnesses: the recogniser, and the steps in the mains that are the fridge's own.

In a busy hour the recogniser cannot see a fridge, and gives it its `duty`, the usual chance of being on. So its watts
would hardly fall. Here a minute counts by how much likelier it is with no fridge, in a sum that never goes below zero
(Page's test).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from micronilm.discovery.recogniser.features import Floats
from micronilm.service.alerts.measures import Trace

_RUNS_AGAIN = 200  # the evidence of about an hour in which it is surely on
_SURELY_RUNS_AGAIN = 3 * _RUNS_AGAIN
_SUREST = 0.97
_MOST_DUTY = 0.6  # or one that seldom rests would seem stopped when its door stays shut
_MOST_DAYS_SHARE = 0.9
_TIMES_THE_STILLEST = 1.5  # of so many days
_FEWEST_MINUTES = 150
_SURELY_OFF_MINUTES = 90  # the least evidence is that of so many

# Switching is the rate of the fridge's own steps, as a share of the usual.
_SWITCHING_MINUTES = 420
_MOST_SWITCHING = 0.5  # while it is stopped
_SWITCHES_AGAIN, _SWITCHES_AGAIN_MINUTES = 0.9, 720
_FEWEST_DAYS_OF_SWITCHING = 7
_MOST_SEEN, _MOST_SURELY_SEEN = 0.9, 0.25  # of its duty
_SURE = 0.95
_SHARE_OF_THE_LEAST, _DEVIATIONS = 0.7, 3.5  # by which it must be out of the usual, to be the only witness
_LEAST_EDGE_W, _LARGEST_EDGE_W = 20, 3000
_SIZES_AN_E_FOLD, _SIZES = 40, 150
_COARSE_BELOW_W = 100  # since even a small compressor drifts by some watts
_STRANGE_EDGES = 3  # are taken to be of each size, so that a rare size proves nothing


class Fridge:
    """As it is on its `usual` days."""

    def __init__(self, usual: Sequence[Trace]) -> None:
        self._chance, metered_w = np.concatenate([(day.chance, day.metered_w) for day in usual], axis=1)
        self._midnights = np.cumsum([0, *(len(day.watts) for day in usual[:-1])])
        self.duty = float(self._chance.mean())
        at, sizes = _edges(metered_w)
        flips = (np.sign(_steps(metered_w)) * _steps(self._chance))[at].clip(0) ** 2
        own, every = (gaussian_filter1d(np.bincount(sizes, each, 2 * _SIZES) * 1.0, 1.2) for each in (flips, None))
        self._telling = (own / (every + _STRANGE_EDGES)) ** 2  # by size
        self._switches = np.bincount(at, self._telling[sizes], len(metered_w))

    def minutes_stopped(self, trace: Trace) -> int:
        """Up to the last one. 0 unless that is far beyond the usual."""
        still = self._minutes_still(trace.chance)
        if still and self._switching(trace, min(still, _SWITCHING_MINUTES)) < _MOST_SWITCHING:
            return still
        return _SWITCHING_MINUTES if self._has_stopped_switching(trace) else 0

    def runs_again(self, trace: Trace) -> bool:
        """By both witnesses, or by much of one: a new fridge has other steps, and the recogniser forgets an old one."""
        if is_seen_again(trace.chance, self.duty):
            return True
        if _evidence_of_running(trace.chance, self.duty) > _RUNS_AGAIN:
            return self._switching(trace, _SWITCHING_MINUTES) >= _MOST_SWITCHING
        is_long = len(trace.chance) >= _SWITCHES_AGAIN_MINUTES
        return is_long and self._switching(trace, _SWITCHES_AGAIN_MINUTES) > _SWITCHES_AGAIN

    def _minutes_still(self, chance: Floats) -> int:
        pile = _piled_up(_evidence(chance, self.duty))
        minutes = len(pile) - 1 - int(np.flatnonzero(pile == 0).max(initial=-1))
        if minutes < _FEWEST_MINUTES or pile[-1] <= _evidence(np.zeros(_SURELY_OFF_MINUTES), self.duty).sum():
            return 0
        stillest = np.maximum.reduceat(_piled_up(_evidence(self._chance, self.duty)), self._midnights)
        return minutes if pile[-1] > _TIMES_THE_STILLEST * np.quantile(stillest, _MOST_DAYS_SHARE) else 0

    def _has_stopped_switching(self, trace: Trace) -> bool:
        """Though the recogniser may half see one, from habit. One that is clearly seen runs in another way."""
        recent = trace.chance[-_SWITCHING_MINUTES:]
        if len(self._midnights) < _FEWEST_DAYS_OF_SWITCHING or len(recent) < _SWITCHING_MINUTES:
            return False
        if recent.mean() > _MOST_SEEN * self.duty or (recent > _SURE).mean() > _MOST_SURELY_SEEN * self.duty:
            return False
        sums = self._switches.cumsum()
        usual = (sums[_SWITCHING_MINUTES:] - sums[:-_SWITCHING_MINUTES]).clip(0) / self._due_in(_SWITCHING_MINUTES)
        rare = max(0, np.sqrt(usual).mean() - _DEVIATIONS * np.sqrt(usual).std()) ** 2  # a count's root is near normal
        least = min(_MOST_SWITCHING, _SHARE_OF_THE_LEAST * usual.min(), rare)
        return bool(self._switching(trace, _SWITCHING_MINUTES) < least)

    def _switching(self, trace: Trace, minutes: int) -> float:
        """In the last so many minutes."""
        recent_w = trace.metered_w[-minutes:]
        return float(self._telling[_edges(recent_w)[1]].sum() / self._due_in(len(recent_w)))

    def _due_in(self, minutes: int) -> float:
        return max(minutes * float(self._switches.mean()), 1e-9)


def is_seen_again(chance: Floats, duty: float) -> bool:
    return _evidence_of_running(chance, duty) > _SURELY_RUNS_AGAIN


def _evidence_of_running(chance: Floats, duty: float) -> float:
    return float(_piled_up(-_evidence(chance, duty))[-1:].sum())


def _evidence(chance: Floats, duty: float) -> Floats:
    return np.asarray(np.log((1 - chance.clip(max=_SUREST)) / (1 - min(duty, _MOST_DUTY))), np.float64)


def _piled_up(amounts: Floats) -> Floats:
    sums = amounts.cumsum()
    return np.asarray(sums - np.minimum.accumulate(sums.clip(max=0)))


def _edges(watts: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The minute of each, and its size as a number. Those of falls follow those of rises."""
    steps_w = _steps(watts)
    size_w = np.abs(steps_w)
    at = np.flatnonzero((size_w >= np.roll(size_w, 1)) & (size_w > np.roll(size_w, -1)) & (size_w > _LEAST_EDGE_W))
    sizes = _SIZES_AN_E_FOLD * np.log1p(size_w[at].clip(max=_LARGEST_EDGE_W) / _COARSE_BELOW_W)
    return at, sizes.astype(np.intp) + _SIZES * (steps_w[at] < 0)


def _steps(values: Floats) -> Floats:
    """Across each minute, as a switch within one is spread over two."""
    return np.pad(values[2:] - values[:-2], 1)
