"""How likely it is that a kind's name is right for this home: that over half of the energy given to it is its own."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.special import logit

from micronilm.discovery.recogniser.estimating import Estimate
from micronilm.discovery.recogniser.features import PERIOD, Floats, Sky
from micronilm.discovery.recogniser.scales import MINUTES, Scale
from micronilm.discovery.recogniser.ticks import Ticks
from micronilm.home.kinds import KINDS, LARGE
from micronilm.table.units import DAY_S

_LEAST_DAILY_WH = 20  # with less, a kind did not run that day
_LEAST_RISE_W = 35
_BINS_AN_E_FOLD = 40
_COLDEST_DAY, _YEAR_DAYS = 20, 365.25
_CLUES, _CLUES_FROM_THE_WEEKS = 19 + len(KINDS) + 5 * len(LARGE), 3
_FRIDGE = KINDS.index("fridge")
_LARGE = [KINDS.index(kind) for kind in LARGE]


def clue_count(scale: Scale) -> int:
    return _CLUES + _CLUES_FROM_THE_WEEKS * (scale is MINUTES)


def clues_of(estimate: Estimate, ticks: Ticks, sky: Sky, weeks: Estimate | None = None) -> Floats:
    """What the confidence is judged from, as (kinds, clues).

    For minutes, `weeks` is what the other network made of the same ticks. A large load must convince both.
    """
    watts, day_ticks = estimate.running_w, ticks.scale.day_ticks
    count, energy = watts.shape[1], watts.sum(axis=0, dtype=np.float64) + 1
    sureness = _sureness(watts, estimate.chance)
    decided = logit((energy / (estimate.watts.sum(axis=0) + 1)).clip(0.01, 0.99))  # the rest is spread in doubt
    daily_wh = np.add.reduceat(watts, np.arange(0, len(watts), day_ticks)) * 24 / day_ticks
    days_used = (daily_wh > _LEAST_DAILY_WH).sum(axis=0)
    share = energy / (estimate.use_w.sum(dtype=np.float64) + 1)
    repetition = _repetition(estimate.use_w, watts)
    is_large = np.isin(np.arange(count), _LARGE)
    clues = [sureness, is_large * sureness, decided, np.log(share.clip(1e-4, 0.1)), is_large * np.log(share.clip(1e-3))]
    clues += [np.log1p(days_used.clip(max=10)), days_used / len(daily_wh), repetition, is_large * repetition]
    portion, contest, kinship = _rivalry(estimate, ticks, is_large)
    clues += [is_large * clue for clue in (portion, contest, kinship)]
    timed, wintry = _calendar(watts, ticks)
    of_each = sureness, portion, share, timed, timed * wintry
    clues += [(np.arange(count) == kind) * clue for kind in _LARGE for clue in of_each]
    # Of the whole home: where nothing is sure and no level recurs, there may be no appliances at all.
    coarseness = np.log(max(1, np.median(ticks.summary[PERIOD]) / ticks.scale.tick_s))
    of_home = [1, coarseness, np.sort(sureness)[-3:].mean(), decided[_FRIDGE], repetition.max(), sky.hides_panels]
    clues += [np.full(count, clue) for clue in (*of_home, np.log(min(21, len(daily_wh))))]
    if weeks:
        agreed = np.minimum(watts, weeks.watts).sum(axis=0) / energy
        seconded = _sureness(watts, weeks.chance, least=0.02)
        clues += [is_large * logit(agreed.clip(0.03, 0.97)), is_large * seconded, ~is_large * seconded]
    return np.column_stack([*clues, np.eye(count, len(KINDS))]).astype(np.float32)


def _sureness(watts: Floats, chance: Floats, least: float = 0.3) -> Floats:
    return np.asarray(logit(((watts * chance).sum(axis=0) / (watts.sum(axis=0) + 1)).clip(least, 0.995)))


def _rivalry(estimate: Estimate, ticks: Ticks, is_large: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
    """Signs, for each kind, that it is only a part of some large load that mostly goes by another name.

    They are the log of its portion of the large loads, the log odds that others were thought of while it ran, and how
    much of it falls at the hours of the day at which others usually draw as much.
    """
    watts, day_ticks = estimate.running_w, ticks.scale.day_ticks
    energy = watts.sum(axis=0, dtype=np.float64) + 1
    portion = np.log((energy / energy[is_large].sum()).clip(0.01, 1))
    rivals_w = estimate.watts[:, is_large].sum(axis=1, keepdims=True) - is_large * estimate.watts
    contest = logit((np.minimum(watts, rivals_w).sum(axis=0) / energy).clip(0.01, 0.9))
    hours = ticks.places % day_ticks * 24 // day_ticks
    by_hour = np.array([np.bincount(hours, kind_w, 24) for kind_w in watts.T])
    rivals_by_hour = by_hour[is_large].sum(axis=0) - is_large[:, None] * by_hour
    return portion, contest, np.minimum(by_hour, rivals_by_hour).sum(axis=1) / energy


def _calendar(watts: Floats, ticks: Ticks) -> tuple[Floats, Floats]:
    """From 0 to 1 for each kind: how well it keeps to one time of day, and to the northern heating season."""
    energy = watts.sum(axis=0, dtype=np.float64) + 1
    timed = np.abs(np.exp(2j * np.pi * ticks.starts_s / DAY_S) @ watts) / energy
    coldness = np.cos(2 * np.pi * (ticks.starts_s / DAY_S - _COLDEST_DAY) / _YEAR_DAYS)
    return timed**4, ((0.5 + coldness).clip(0, 1) @ watts / energy) ** 2


def _repetition(mains_w: Floats, kinds_w: Floats) -> Floats:
    """For each kind, the log of how much more often than by chance the mains repeats the rises that it was given."""
    rise_w = mains_w[2:] - mains_w[:-2]
    rises = np.flatnonzero((rise_w >= np.roll(rise_w, 1)) & (rise_w > np.roll(rise_w, -1)) & (rise_w > _LEAST_RISE_W))
    bins = (np.log(rise_w[rises]) * _BINS_AN_E_FOLD).astype(np.intp)
    counts = np.bincount(bins, minlength=12 * _BINS_AN_E_FOLD).astype(np.float64)
    # Each rise is left out of its own count.
    alike, near = (gaussian_filter1d(counts, spread)[bins] - 0.4 / spread for spread in (1.5, 10))
    given = kinds_w[rises + 2] - kinds_w[rises] > rise_w[rises, None] / 2
    return np.asarray(np.log(((alike + 0.05) / (near + 0.05) @ given + 5) / (given.sum(axis=0) + 5)))
