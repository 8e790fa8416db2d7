"""Whether a fridge has stopped, from its chance of being on in each minute. Its `duty` is the usual chance.

In a busy hour the recogniser cannot see a fridge, and gives it that chance. So its watts would hardly fall. Here a
minute counts by how much likelier it is with no fridge, in a sum that never goes below zero (Page's test).
"""

from collections.abc import Sequence

import numpy as np

from micronilm.discovery.recogniser.features import Floats

_SUREST = 0.97
_MOST_DUTY = 0.6  # or one that seldom rests would seem stopped when its door stays shut
_MOST_DAYS_SHARE = 0.9
_TIMES_THE_STILLEST = 1.7  # of so many days
_FEWEST_MINUTES = 240
_SURELY_OFF_MINUTES = 150  # the least evidence is that of so many
_RUNS_AGAIN = 200  # the evidence of about an hour in which it is surely on


def minutes_stopped(chance: Floats, usual_days: Sequence[Floats], duty: float) -> int:
    """Up to the last one. 0 unless that is far beyond what is usual."""
    midnights = np.cumsum([0, *map(len, usual_days[:-1])])
    stillest = np.maximum.reduceat(_piled_up(_evidence(np.concatenate(usual_days), duty)), midnights)
    least = _evidence(np.zeros(_SURELY_OFF_MINUTES), duty).sum()
    pile = _piled_up(_evidence(chance, duty))
    minutes = len(pile) - 1 - int(np.flatnonzero(pile == 0).max(initial=-1))
    bar = max(_TIMES_THE_STILLEST * np.quantile(stillest, _MOST_DAYS_SHARE), least)
    return minutes if minutes >= _FEWEST_MINUTES and pile[-1] > bar else 0


def runs_again(chance: Floats, duty: float) -> bool:
    return bool(_piled_up(-_evidence(chance, duty))[-1:].sum() > _RUNS_AGAIN)


def _evidence(chance: Floats, duty: float) -> Floats:
    return np.asarray(np.log((1 - chance.clip(max=_SUREST)) / (1 - min(duty, _MOST_DUTY))), np.float64)


def _piled_up(amounts: Floats) -> Floats:
    sums = amounts.cumsum()
    return np.asarray(sums - np.minimum.accumulate(sums.clip(max=0)))
