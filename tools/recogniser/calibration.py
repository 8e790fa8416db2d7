"""Measures how often a name is right, on homes that the weights have not seen, and fits the confidence to that."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from micronilm.discovery.recogniser.confidence import evidence_of
from micronilm.discovery.recogniser.estimating import estimated
from micronilm.discovery.recogniser.features import SLICE_S, SLICES_A_MINUTE, Floats, summarised
from micronilm.discovery.recogniser.kinds import KINDS
from micronilm.households.background import noise
from micronilm.households.dice import Dice
from micronilm.households.homes import random_home
from micronilm.households.household import Household, Region
from micronilm.table.units import DAY_S
from tools.recogniser.examples import held, means
from tools.recogniser.open_data import real_home
from tools.recogniser.training import Weights

_SIMULATED_HOMES = 400
_NOISES = 120
_DAYS = (2, 3, 5, 7, 7, 14, 21)
_PERIODS_S = (10, 10, 60, 60, 60, 60, 300, 900)
_STRETCH = 14 * DAY_S // SLICE_S
_MOST_STRETCHES = 3
_REAL_WEIGHT = 4  # a real home says more of the next real one than a simulated home does
_SHRINKAGE = 0.3
_LEAST_SHARE = 0.001  # of the mains


class Trial(NamedTuple):
    """One kind, as estimated in one home."""

    evidence: Floats
    is_right: bool
    is_real: bool


def simulated_trials(weights: Mapping[str, Floats]) -> Iterator[Trial]:
    dice = Dice(0)
    for seed in range(_SIMULATED_HOMES):
        home = random_home(seed, dice.choice(_DAYS), SLICE_S).reindex(columns=["mains", *KINDS], fill_value=0)
        loads = {name: home[name].to_numpy(np.float32) for name in home.columns}
        yield from _trials(weights, loads.pop("mains"), loads, dice.choice(_PERIODS_S), is_real=False)
    for _ in range(_NOISES):
        empty = Household(dice, dice, Region.BRITAIN, dice.choice(_DAYS), SLICE_S, {}, travels=False)
        mains_w = noise(empty).astype(np.float32)
        yield from _trials(weights, mains_w, dict.fromkeys(KINDS, 0 * mains_w), dice.choice(_PERIODS_S), is_real=False)


def real_trials(weights: Mapping[str, Floats], names: Iterable[str]) -> Iterator[Trial]:
    for home in map(real_home, names):
        for stretch in range(min(_MOST_STRETCHES, max(1, len(home.mains_w) // _STRETCH))):
            rows = slice(stretch * _STRETCH, (stretch + 1) * _STRETCH)
            loads = {kind: watts[rows] for kind, watts in home.kinds_w.items()}
            yield from _trials(weights, home.mains_w[rows], loads, home.period_s, is_real=True)


def _trials(
    weights: Mapping[str, Floats], mains_w: Floats, loads: dict[str, Floats], period_s: int, *, is_real: bool
) -> Iterator[Trial]:
    summary = summarised(held(mains_w, period_s // SLICE_S), period_s)
    estimate = estimated(summary, np.zeros(len(KINDS), np.float32), weights, windows=0)
    for kind, evidence, watts in zip(KINDS, evidence_of(estimate, summary), estimate.running_w.T, strict=True):
        if kind in loads and watts.mean() > _LEAST_SHARE * mains_w.mean():
            true_w = held(means(loads[kind], SLICES_A_MINUTE), period_s // 60)
            yield Trial(evidence, bool(np.minimum(watts, true_w).sum() > watts.sum() / 2), is_real)


def fitted(trials: list[Trial]) -> Weights:
    """A logistic regression, with a term for how much harder real homes are."""
    evidence, is_right, is_real = map(np.array, zip(*trials, strict=True))
    clues = np.column_stack([evidence, np.ones(len(trials)), is_real])
    counts = np.where(is_real, _REAL_WEIGHT, 1)

    def cost(slopes: Floats) -> tuple[float, Floats]:
        odds = clues @ slopes
        surprise = counts @ (np.logaddexp(0, odds) - is_right * odds)
        return surprise + _SHRINKAGE * slopes @ slopes / 2, (
            counts * (expit(odds) - is_right)
        ) @ clues + _SHRINKAGE * slopes

    slopes = minimize(cost, np.zeros(clues.shape[1]), jac=True).x.astype(np.float32)
    return {"confidence": slopes[:-2], "confidence.bias": slopes[-2:].sum(keepdims=True)}
