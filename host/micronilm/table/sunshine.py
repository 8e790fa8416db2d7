"""Telling solar power by its shape, whatever a series is called."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from micronilm.table.flows import NOISE_W
from micronilm.table.plausible import NOTHING_W
from micronilm.table.units import DAY_S, HOUR_S

HIDDEN_BY_DAY = (
    "The mains sits at 0 W for hours of the day, as the import of a home with solar or a battery does. What runs then "
    "is not seen; `convert --generation` adds it back, given the export and the inverter's output."
)

_GLIMPSE_S = 300
_LEAST_DARK_HOURS = 6
_LEAST_LIT_HOURS = 5

Series = NDArray[Any]


def glimpses(times_s: Series) -> NDArray[np.intp]:
    """A row from every few minutes, which is all that these tests need."""
    return np.flatnonzero(np.diff(times_s // _GLIMPSE_S, prepend=-np.inf))


def looks_generated(times_s: Series, watts: Series, mains_w: Series) -> bool:
    """It rises and falls through the day, rests at night, and is too much to be a part of the mains."""
    known = np.isfinite(watts) & np.isfinite(mains_w)
    times_s, watts, mains_w = times_s[known], np.abs(watts[known]), mains_w[known]
    if (watts - mains_w - NOISE_W).clip(min=0).sum() <= watts.sum() / 5:
        return False
    is_lit = np.bincount(_hour_of_day(times_s), watts, 24) > watts.sum() / 100
    lit_hours = np.flatnonzero(is_lit)
    longest_dark = np.diff(lit_hours, append=lit_hours[0] + 24).max() - 1
    on_w = watts[watts > max(NOISE_W, watts.max() / 20)]
    if longest_dark < _LEAST_DARK_HOURS or len(on_w) < len(watts) / 10 or is_lit.sum() < _LEAST_LIT_HOURS:
        return False
    # A car or a heater on a phase that the mains lacks keeps to one level.
    return bool((np.abs(on_w / np.median(on_w) - 1) > 0.15).mean() > 0.4)


def vanishes_by_day(times_s: Series, mains_w: Series) -> bool:
    """Whether the mains is nothing at the same hours on many days, and has a standing load at others."""
    known = np.isfinite(mains_w)
    hours, is_nothing = _hour_of_day(times_s[known]), mains_w[known] <= NOTHING_W
    rows = np.bincount(hours, minlength=24)
    if not rows.all():
        return False
    shares = np.bincount(hours, is_nothing, 24) / rows
    days = len(np.unique(times_s[known][is_nothing] // DAY_S))
    recurs = days > 1 or np.ptp(times_s) < 2 * DAY_S
    return bool(recurs and (shares > 0.2).sum() >= 2 and (shares < shares.max() / 4).sum() >= _LEAST_DARK_HOURS)


def stands_in_sunshine(mains_w: Series, generation_w: Series) -> bool:
    """Whether the standing load stays in the mains while far more is generated, which at the meter it would not."""
    known = np.isfinite(mains_w) & np.isfinite(generation_w)
    mains_w, generation_w = mains_w[known], np.abs(generation_w[known])
    dark_w = mains_w[generation_w <= NOISE_W]
    if not len(dark_w):
        return False
    standing_w = np.quantile(dark_w, 0.1)
    sunny_w = mains_w[generation_w > max(3 * standing_w, generation_w.max() / 2)]
    return bool(len(sunny_w) >= 3 and standing_w > NOISE_W and np.quantile(sunny_w, 0.1) > standing_w / 2)


def _hour_of_day(times_s: Series) -> NDArray[np.intp]:
    return np.asarray(times_s % DAY_S // HOUR_S, np.intp)
