"""The habits of inverters and their sensors, which stand between a recorded series and a flow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from micronilm.table.flows import NOISE_W, sends_power_out
from micronilm.table.units import HOUR_S, QUARTER_S

Floats = NDArray[Any]

NEVER_EXPORTS = "The grid stops at 0 W, so all that is generated counts as used; if some is sent out, give --export."

MOST_IDLE_W = 100  # an inverter draws no more at night
LONGEST_NIGHT_S = 20 * HOUR_S
DUSK_SHARE = 0.15  # of the peak: an hour's mean may still be this at sunset
_MOST_LAGGING_SHARE = 0.05  # of the rows: an inverter reports a cloud later than the meter does


def counts_below_zero(solar_w: Floats) -> bool:
    lowest_w, highest_w = (pick.reduce(solar_w, initial=0) for pick in (np.fmin, np.fmax))
    return bool(-lowest_w > MOST_IDLE_W and highest_w < max(MOST_IDLE_W, -lowest_w / 20))


def goes_both_ways(watts: Floats) -> bool:
    """As a battery does, and panels do not."""
    taken, given = -watts.sum(where=watts < -MOST_IDLE_W), watts.sum(where=watts > MOST_IDLE_W)
    return bool(min(taken, given) > max(taken, given) / 5)


def as_solar(times_s: Floats, watts: Floats) -> Floats:
    """Positive while producing, and 0 W through a night in which the inverter slept."""
    import pandas as pd  # here, since `serve` shares the rest and does without it

    solar_w = held_briefly(times_s, -watts if counts_below_zero(watts) else watts)
    if not (is_unknown := np.isnan(solar_w)).any() or is_unknown.all():
        return solar_w
    known = pd.DataFrame({"time": np.where(is_unknown, np.nan, times_s), "watts": solar_w})
    edges = {"time": times_s[0], "watts": 0}, {"time": times_s[-1], "watts": 0}
    before, after = known.ffill().fillna(edges[0]), known.bfill().fillna(edges[1])
    is_dark = np.maximum(before["watts"], after["watts"]) < max(MOST_IDLE_W, DUSK_SHARE * np.nanmax(solar_w))
    return np.where(is_unknown & is_dark & (after["time"] - before["time"] <= LONGEST_NIGHT_S), 0, solar_w)


def held_briefly(times_s: Floats, watts: Floats) -> Floats:
    """A sensor that reports every few minutes is not unknown in between."""
    if not (is_unknown := np.isnan(watts)).any():
        return watts
    last = np.maximum.accumulate(np.where(is_unknown, 0, np.arange(len(watts))))
    held_w = np.where(np.abs(watts[last]) <= NOISE_W, 0, watts[last])
    return np.where(is_unknown & (times_s - times_s[last] < QUARTER_S), held_w, watts)


def falls_short(mains_w: Floats) -> bool:
    """Whether the flows' sum is below zero too often for an inverter's lag, so that some supply is missing."""
    return sends_power_out(mains_w) and bool((mains_w < -NOISE_W).mean() > _MOST_LAGGING_SHARE)


def never_draws(grid_w: Floats) -> bool:
    """As behind a reversed clamp: even a home with panels draws power at night."""
    return bool(grid_w.sum(where=grid_w > 0) < -grid_w.sum(where=grid_w < -NOISE_W) / 100)


def is_only_import(mains_w: Floats, solar_w: Floats) -> bool:
    """Whether what is called the mains is the meter's import: it vanishes whenever the sun is strong."""
    solar_w = np.abs(solar_w)
    sunny_w = mains_w[np.isfinite(mains_w) & (solar_w > max(MOST_IDLE_W, np.fmax.reduce(solar_w, initial=0) / 2))]
    return bool(len(sunny_w) and np.median(sunny_w) < NOISE_W / 4)


def could_supply(watts: Floats, grid_w: Floats) -> bool:
    """Whether a series is enough to be where the export came from. An air conditioner follows the sun too."""
    export_w = -grid_w.clip(max=0)
    return bool(np.nansum((export_w - np.abs(watts)).clip(min=0)) <= np.nansum(export_w) / 5)
