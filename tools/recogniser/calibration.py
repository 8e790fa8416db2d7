"""Measures how often a name is right, in homes that the weights have not seen, and fits the confidence to that."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from micronilm.discovery.recogniser.features import MEAN, SLICE_S, SLICES_A_MINUTE, Floats, summarised
from micronilm.discovery.recogniser.minutes import Minutes
from micronilm.discovery.recogniser.recognising import FEWEST_MINUTES, Recogniser
from micronilm.discovery.recogniser.scales import MINUTES, QUARTERS, Scale
from micronilm.discovery.recogniser.sky import sky_of
from micronilm.discovery.recogniser.ticks import in_quarters
from micronilm.discovery.recogniser.weights import Weights
from micronilm.home.kinds import STRANGER
from micronilm.households.background import noise
from micronilm.households.dice import Dice, WideDice
from micronilm.households.heaters import night_heating
from micronilm.households.homes import Load, loads_of
from micronilm.households.household import Household
from micronilm.households.panels import sunshine
from micronilm.households.place import Region
from micronilm.table.units import DAY_S
from micronilm.training.recordings import Recording, held, means

_HOMES = {MINUTES: 700, QUARTERS: 2000}
_DAYS = {MINUTES: (2, 3, 5, 7, 7, 14), QUARTERS: (2, 4, 7, 14, 30, 45)}
_PERIODS_S = {MINUTES: (10, 10, 60, 60, 60, 60, 300), QUARTERS: (900, 900, 1800, 3600)}
_NOISE_SHARE, _PANELS_SHARE, _NIGHT_HEATED_SHARE = 0.18, 0.15, 0.2
_STRETCH_S = 14 * DAY_S
_MOST_STRETCHES = 3
_REAL_WEIGHT = 4  # a real home says more of the next real one than a simulated home does
_SHRINKAGE = 0.5
_LEAST_SHARE = 0.001  # of the mains


class Trial(NamedTuple):
    """One kind, as estimated in one home."""

    clues: Floats
    is_right: bool
    is_real: bool


def simulated_trials(weights: Weights, scale: Scale) -> Iterator[Trial]:
    """Many of their ratings lie outside the ranges that were trained on."""
    dice, slice_s = WideDice(0), SLICE_S if scale is MINUTES else MINUTES.tick_s
    for _ in range(_HOMES[scale]):
        days, loads = dice.choice(_DAYS[scale]), dict.fromkeys(weights.kinds, np.zeros(1))
        home = Household(dice, Dice(dice.getrandbits(32)), dice.choice([*Region]), days, slice_s, {}, travels=True)
        for kind, watts in [("noise", noise(home))] if dice.chance(_NOISE_SHARE) else _loads(home, dice):
            loads[kind] = loads.get(kind, 0) + watts * dice.about(1, 0.1)
        meter_w = sum(loads.values()) * (1 + 0.008 * home.drift(30)) + dice.arrays.normal(0, 2, home.rows)
        if "noise" not in loads and dice.chance(_PANELS_SHARE):
            meter_w -= dice.about(4300, 0.5) * sunshine(dice, home.place, home.rows, slice_s)
        plugs_w = {kind: np.resize(watts, home.rows) for kind, watts in loads.items()}
        recording = Recording(round(home.place.first_day) * DAY_S, slice_s, slice_s, meter_w, plugs_w)
        yield from _trials(weights, scale, recording, slice(None), dice.choice(_PERIODS_S[scale]), is_real=False)


def _loads(home: Household, dice: Dice) -> Iterator[Load]:
    """With more of the heating that looks like a car."""
    is_night_heated = not home.american and dice.chance(_NIGHT_HEATED_SHARE)
    yield from (load for load in loads_of(home) if not is_night_heated or load[0] not in ("heat_pump", "heater"))
    if is_night_heated:
        yield "heater", night_heating(home)


def real_trials(weights: Weights, scale: Scale, recordings: Iterable[Recording]) -> Iterator[Trial]:
    for recording in recordings:
        if scale is MINUTES and recording.period_s > max(_PERIODS_S[scale]):
            continue
        count, length = len(recording.mains_w), _STRETCH_S // recording.slice_s
        for stretch in np.linspace(0, max(0, count // length - 1), min(_MOST_STRETCHES, max(1, count // length))):
            rows = slice(int(stretch) * length, (int(stretch) + 1) * length)
            period_s = max(recording.period_s, min(_PERIODS_S[scale]))
            yield from _trials(weights, scale, recording, rows, period_s, is_real=True)


def _trials(
    weights: Weights, scale: Scale, recording: Recording, rows: slice, period_s: int, *, is_real: bool
) -> Iterator[Trial]:
    def in_slices(watts: Floats) -> Floats:
        return np.repeat(held(watts[rows], period_s // recording.slice_s), recording.slice_s // SLICE_S)

    slices_w = in_slices(recording.mains_w)
    summary = summarised(slices_w[: len(slices_w) - len(slices_w) % SLICES_A_MINUTE], period_s)
    read = np.flatnonzero(np.isfinite(summary).all(axis=0))
    if len(read) < FEWEST_MINUTES:
        return
    minutes = Minutes(recording.first_s + (rows.start or 0) * recording.slice_s + 60 * read, summary[:, read])
    recogniser = Recogniser(minutes, sky_of(minutes.starts_s, minutes.summary[MEAN]), weights)
    survey = recogniser.survey(np.ones(len(read), bool), scale is MINUTES, np.zeros(len(weights.kinds), np.float32))
    ticks = in_quarters(minutes.starts_s, minutes.summary)[1] if scale is QUARTERS else slice(None)
    for kind, clues, watts in zip(weights.kinds, survey.clues, survey.estimate.running_w[ticks].T, strict=True):
        if kind in recording.kinds_w and kind != STRANGER:
            true_w = means(in_slices(recording.kinds_w[kind]), SLICES_A_MINUTE)[read]
            watts = watts * np.isfinite(true_w)
            if watts.mean() > _LEAST_SHARE * survey.estimate.use_w.mean():
                yield Trial(clues, bool(np.nansum(np.minimum(watts, true_w)) > watts.sum() / 2), is_real)


def fitted(trials: list[Trial]) -> Floats:
    """A logistic regression. One more slope, which is then dropped, allows for simulated homes being easier."""
    clues, is_right, is_real = map(np.array, zip(*trials, strict=True))
    clues = np.column_stack([clues, ~is_real])
    counts = np.where(is_real, _REAL_WEIGHT, 1)

    def cost(slopes: Floats) -> tuple[float, Floats]:
        odds = clues @ slopes
        surprise = counts @ (np.logaddexp(0, odds) - is_right * odds)
        gradient = (counts * (expit(odds) - is_right)) @ clues + _SHRINKAGE * slopes
        return surprise + _SHRINKAGE * slopes @ slopes / 2, gradient

    return np.asarray(minimize(cost, np.zeros(clues.shape[1]), jac=True).x[:-1], np.float32)
