"""What the network is shown of each tick. Training and recognising both use this."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, grey_closing, grey_opening, minimum_filter1d, uniform_filter1d

from micronilm.discovery.recogniser.scales import Scale
from micronilm.table.units import DAY_S

Floats = NDArray[Any]  # 32-bit, which halves the time and the memory

SLICE_S = 10
SLICES_A_MINUTE = 6
# The rows of a summary, in watts but for PERIOD, in seconds. DOUBT is how far a slow solar sensor may have put MEAN
# out. A tick whose MEAN is NaN was not read.
SUMMARY_ROWS = 6
MEAN, ABOVE, BELOW, UNREST, PERIOD, DOUBT = range(SUMMARY_ROWS)
FEATURES = 48
FLOOR_W = 2  # less than any home's standby

_YEAR_S = 365.25 * DAY_S
NIGHT_HEIGHT = -0.5  # the cosine of the hour angle below which it is dark: eight hours of the day
_LEAST_SUN_W = 200
_STEADY_RATE_TICKS = 721
_LEAST_WAVERING = 0.02  # of the minutes, if they were read more than once
_SIZE_BINS_AN_E_FOLD = 40
_SIZE_BINS = 12 * _SIZE_BINS_AN_E_FOLD


class Sky(NamedTuple):
    """Whether the readings are of a meter under panels that have no meter of their own."""

    hides_panels: bool = False
    is_cut_off: bool = False  # at 0 W, so that the export is not seen
    noon_s: float = 0  # after midnight UTC. With no panels any time will do: it only lets like hours be matched


class Shown(NamedTuple):
    """A window, as (ticks, FEATURES) and then by tick."""

    features: Floats
    meter_w: Floats
    base_w: Floats
    sun_w: Floats  # about what the panels make on a clear day
    looseness: Floats  # from 0, where the meter gives the home's use, to 1
    is_floored: Floats  # 1 where an import is cut off
    least_w: Floats  # that the home may have used


def summarised(slices_w: Floats, period_s: Floats | float, slices: int = SLICES_A_MINUTE) -> Floats:
    """Whole ticks of so many slices, as (SUMMARY_ROWS, ticks). `period_s` is how often the meter was read in each."""
    slices_w = slices_w.reshape(-1, slices).T.copy()
    mean_w = slices_w.mean(axis=0)
    high_w, low_w = slices_w.max(axis=0), slices_w.min(axis=0)
    unrest_w = np.abs(np.diff(slices_w, axis=0)).sum(axis=0) - (high_w - low_w)  # beyond what one step explains
    zeros = np.zeros_like(mean_w)
    return np.array([mean_w, high_w - mean_w, mean_w - low_w, unrest_w, period_s + zeros, zeros], np.float32)


def doubt_of(solar_w: Floats) -> Floats:
    """From a solar sensor's minutes. A value that is held, between steps, may be out by as much as they are."""
    steps_w = np.abs(np.diff(solar_w, prepend=solar_w[:1]))
    is_held = uniform_filter1d((steps_w < 0.5).astype(np.float32), 15) > 0.4
    return np.asarray(uniform_filter1d(steps_w, 15) * is_held, np.float32).clip(0)


def shown(summary: Floats, scale: Scale, first_s: float, sky: Sky) -> Shown:
    """`first_s` is the time of the window's first tick. At least one tick was read."""
    is_read, ticks = np.isfinite(summary[MEAN]), np.arange(summary.shape[1])
    watts = np.interp(ticks, ticks[is_read], summary[MEAN][is_read]).astype(np.float32)
    summary = _as_it_was_read(np.where(is_read, summary, 0), is_read)
    hour_angle = ((first_s - sky.noon_s) % DAY_S + ticks * scale.tick_s).astype(np.float32) * (2 * np.pi / DAY_S)
    base_w = _base(watts, is_read & (np.cos(hour_angle) < NIGHT_HEIGHT if sky.hides_panels else True), scale)
    load_w = watts - base_w
    is_floored = sky.is_cut_off & (watts <= FLOOR_W)
    looseness = np.maximum(np.tanh(summary[DOUBT] / 10), sky.hides_panels)
    lowest_w, daily = _daily(load_w, is_read, scale)
    season = (first_s % _YEAR_S) * 2 * np.pi / _YEAR_S
    rows = [np.log1p(base_w / 50) - 1, np.log1p(base_w.min() / 50) - 1, _squashed(summary[DOUBT])]
    rows += [np.log(summary[PERIOD].clip(SLICE_S) / scale.tick_s) / 1.5, sky.is_cut_off * (2 * is_floored - 1)]
    rows += [*_shapes(watts, load_w, scale), *daily, *_scales(summary[ABOVE]), *_scales(summary[BELOW])]
    rows.append(np.arcsinh(summary[UNREST] / 20) / 2)
    always = [~is_read, sky.hides_panels, np.sin(hour_angle), np.cos(hour_angle), np.sin(season), np.cos(season)]
    features = np.empty((FEATURES, len(ticks)), np.float32)
    for feature, row in zip(features, rows + always, strict=True):
        feature[:] = row
    features[: len(rows)] *= is_read
    sun_w = sky.hides_panels * ((-lowest_w).clip(0) + _LEAST_SUN_W)
    least_w = (watts * (summary[DOUBT] == 0)).clip(0)
    by_tick = (watts, base_w, sun_w, looseness, is_floored, least_w)
    return Shown(np.ascontiguousarray(features.T), *(np.asarray(row, np.float32) for row in by_tick))


def _as_it_was_read(summary: Floats, is_read: NDArray[np.bool_]) -> Floats:
    """Fine rows that never waver within a minute are slow readings, repeated, as in `serve`'s history.

    Taken at their word, they would say that no drum is turning.
    """
    wavering, read = uniform_filter1d(np.array([summary[UNREST] > 0.5, is_read], np.float32), _STEADY_RATE_TICKS)
    summary[PERIOD] = summary[PERIOD].clip(60 * (wavering < _LEAST_WAVERING * read))
    return summary


def _base(watts: Floats, counts: NDArray[np.bool_], scale: Scale) -> Floats:
    """The lowest level of the day around each tick, among those that count."""
    lowest_w = minimum_filter1d(np.where(counts, watts, np.inf), scale.day_ticks + 1)
    return np.asarray(np.where(np.isfinite(lowest_w), lowest_w, lowest_w.min() if counts.any() else 0).clip(0))


def _shapes(watts: Floats, load_w: Floats, scale: Scale) -> list[Floats]:
    steps_w = np.diff(watts, prepend=watts[:1], append=watts[-1:])
    step_w, edge_w = steps_w[:-1], steps_w[:-1] + steps_w[1:]  # a switch within a tick is spread over two steps
    size = np.log1p(np.abs(edge_w) / 8)
    weight = np.tanh(edge_w / 40)
    rows = [*_scales(load_w), np.tanh(load_w / 300), *_scales(step_w), np.tanh(step_w / 60), np.tanh(step_w / 600)]
    rows += [*_scales(edge_w), weight, *_recurrence(edge_w, size)]
    # Waves over the size of an edge let a fall be matched with its rise.
    rows += [weight * wave(turns * size) for turns in (3, 9) for wave in (np.sin, np.cos)]
    for ticks in scale.pulse_ticks:
        rows += _scales(watts - grey_opening(watts, ticks))
    return [*rows, _squashed(grey_closing(watts, scale.dip_ticks) - watts)]


def _daily(load_w: Floats, is_read: NDArray[np.bool_], scale: Scale) -> tuple[Floats, list[Floats]]:
    """The lowest load at each tick's time of day, and features of what the window's other days do at that time."""
    count = len(load_w)

    def by_day(row: Floats, unread: float) -> Floats:
        padded = np.full(-(-count // scale.day_ticks) * scale.day_ticks, unread, np.float32)
        padded[:count] = np.where(is_read, row, unread)
        return padded.reshape(-1, scale.day_ticks)

    def of_other_days(row: Floats) -> Floats:
        return np.asarray(np.resize(by_day(row, 0).sum(axis=0), count) - row * is_read)

    other_days = of_other_days(np.ones(count, np.float32)).clip(1)
    lowest_w = np.resize(np.nan_to_num(np.fmin.reduce(by_day(load_w, np.nan))), count)
    highest_w = np.resize(by_day(load_w, 0).max(axis=0), count)
    rises = np.tanh(np.diff(load_w, prepend=load_w[:1]) / 600)
    levels_w = [load_w - lowest_w, highest_w, of_other_days(load_w) / other_days]
    levels_w.append(uniform_filter1d(load_w * is_read, scale.day_ticks))
    return lowest_w, [*_scales(lowest_w), *map(_squashed, levels_w), 2 * of_other_days(rises) / other_days]


def _squashed(watts: Floats) -> Floats:
    return np.asarray(np.arcsinh(watts / 20) / 2.5)


def _scales(watts: Floats) -> list[Floats]:
    return [_squashed(watts), 5 * np.tanh(watts / 10_000)]


def _recurrence(edge_w: Floats, size: Floats) -> list[Floats]:
    """How often this home makes an edge of each tick's size, the same way and the opposite way."""
    magnitude_w = np.abs(edge_w)
    peaks = (magnitude_w >= np.roll(magnitude_w, 1)) & (magnitude_w > np.roll(magnitude_w, -1))
    bins = (size * _SIZE_BINS_AN_E_FOLD).astype(np.intp)
    falls = (edge_w < 0).astype(np.intp)
    counts = np.bincount((falls * _SIZE_BINS + bins)[peaks], minlength=2 * _SIZE_BINS).reshape(2, -1)
    often = np.log1p(4 * gaussian_filter1d(counts.astype(np.float32), 1.5)) / 1.5
    audible = np.tanh(magnitude_w / 40)
    return [audible * often[falls, bins], audible * often[1 - falls, bins]]
