"""Whether a fridge has stopped, from its chance of being on in each minute. Its `duty` is the usual chance.

In a busy hour the recogniser cannot see a fridge, and gives it that chance. So its watts would hardly fall. Here a
minute counts by how much likelier it is with no fridge, in a sum that never goes below zero (Page's test).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from micronilm.discovery.recogniser.features import Floats
from micronilm.service.alerts.measures import Trace

_SUREST = 0.97
_MOST_DUTY = 0.6  # or one that seldom rests would seem stopped when its door stays shut
_MOST_DAYS_SHARE = 0.9
_TIMES_THE_STILLEST = 1.7  # of so many days
_FEWEST_MINUTES = 240
_SURELY_OFF_MINUTES = 150  # the least evidence is that of so many
_RUNS_AGAIN = 200  # the evidence of about an hour in which it is surely on
_SWITCHING_MINUTES = 480
_MOST_SWITCHING = 0.6  # of the usual
_LEAST_EDGE_W, _LARGEST_EDGE_W = 20, 3000
_SIZES_AN_E_FOLD, _SIZES = 40, 250
_STRANGE_EDGES = 3  # are taken to be of each size, so that a rare size proves nothing


def duty_in(days: Sequence[Trace]) -> float:
    return float(np.concatenate([day.chance for day in days]).mean())


def minutes_stopped(trace: Trace, usual: Sequence[Trace]) -> int:
    """Up to the last one. 0 unless that is far beyond its `usual` days."""
    duty = duty_in(usual)
    pile = _piled_up(_evidence(trace.chance, duty))
    minutes = len(pile) - 1 - int(np.flatnonzero(pile == 0).max(initial=-1))
    if minutes < _FEWEST_MINUTES or pile[-1] <= _evidence(np.zeros(_SURELY_OFF_MINUTES), duty).sum():
        return 0
    chance, metered_w = np.concatenate([(day.chance, day.metered_w) for day in usual], axis=1)
    midnights = np.cumsum([0, *(len(day.watts) for day in usual[:-1])])
    stillest = np.maximum.reduceat(_piled_up(_evidence(chance, duty)), midnights)
    if pile[-1] <= _TIMES_THE_STILLEST * np.quantile(stillest, _MOST_DAYS_SHARE):
        return 0
    return 0 if _still_switches(trace.metered_w[-min(minutes, _SWITCHING_MINUTES) :], metered_w, chance) else minutes


def runs_again(chance: Floats, duty: float) -> bool:
    return bool(_piled_up(-_evidence(chance, duty))[-1:].sum() > _RUNS_AGAIN)


def _evidence(chance: Floats, duty: float) -> Floats:
    return np.asarray(np.log((1 - chance.clip(max=_SUREST)) / (1 - min(duty, _MOST_DUTY))), np.float64)


def _piled_up(amounts: Floats) -> Floats:
    sums = amounts.cumsum()
    return np.asarray(sums - np.minimum.accumulate(sums.clip(max=0)))


def _still_switches(recent_w: Floats, usual_w: Floats, usual_chance: Floats) -> bool:
    """Whether the meter goes on making steps of the sizes that are the fridge's, though the recogniser has lost it."""
    at, sizes = _edges(usual_w)
    flips = (np.sign(_steps(usual_w)) * _steps(usual_chance))[at].clip(0) ** 2
    own, every = (gaussian_filter1d(np.bincount(sizes, each, 2 * _SIZES) * 1.0, 1.2) for each in (flips, None))
    telling = (own / (every + _STRANGE_EDGES)) ** 2
    usual_rate = telling[sizes].sum() / len(usual_w)
    return bool(telling[_edges(recent_w)[1]].sum() / len(recent_w) > _MOST_SWITCHING * usual_rate)


def _edges(watts: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The minute of each, and its size as a number. Those of falls follow those of rises."""
    steps_w = _steps(watts)
    size_w = np.abs(steps_w)
    at = np.flatnonzero((size_w >= np.roll(size_w, 1)) & (size_w > np.roll(size_w, -1)) & (size_w > _LEAST_EDGE_W))
    sizes = _SIZES_AN_E_FOLD * np.log(size_w[at].clip(max=_LARGEST_EDGE_W) / _LEAST_EDGE_W)
    return at, sizes.astype(np.intp) + _SIZES * (steps_w[at] < 0)


def _steps(values: Floats) -> Floats:
    """Across each minute, as a switch within one is spread over two."""
    return np.pad(values[2:] - values[:-2], 1)
