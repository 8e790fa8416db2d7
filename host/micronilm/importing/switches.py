"""Watts for an appliance of which only on and off are known: what the mains does while it is on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.importing.text.numbers import Floats

_EDGE_S = 30
_STEADY_SPREAD = 0.25  # the middle half of a two-state appliance's steps lies this close to their median
_LEAST_STEP_W = 10
_STAGES = 40  # of a run, whatever its length
_NEARBY_STAGES = 5  # runs keep to their programme only roughly


def watts_of_switches(
    columns: Mapping[str, NDArray[Any]], switches: list[str], mains_w: NDArray[Any], period_s: int
) -> dict[str, NDArray[Any]]:
    """Each switch's share of time on as watts, out of what the other appliances' columns leave of the mains."""
    rest_w, found = mains_w.astype(np.float64), {}
    for name in columns.keys() - switches:
        rest_w -= np.nan_to_num(columns[name])
    for name in switches:
        found[name] = watts_while_on(columns[name].astype(np.float64), rest_w, period_s).round(1)
        rest_w -= np.nan_to_num(found[name])
    return found


def watts_while_on(share_on: Floats, rest_w: Floats, period_s: int) -> Floats:
    """`rest_w` is the mains less the appliances that are known already.

    An appliance whose steps are all alike draws that much. Any other, or one whose periods are noted only roughly,
    gets what the mains draws above its level before and after each period, up to what its runs usually do.
    """
    is_on = np.nan_to_num(share_on) > 0
    edges = np.flatnonzero(np.diff(is_on, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    watts = share_on * 0
    if not len(starts):
        return watts
    width = max(2, _EDGE_S // period_s)

    def level_from(rows: NDArray[np.intp]) -> Floats:
        return np.asarray(np.median(rest_w[(rows[:, None] + np.arange(width)).clip(0, len(rest_w) - 1)], axis=1))

    before_w, after_w = level_from(starts - width), level_from(ends)
    lengths = ends - starts
    firsts = lengths.cumsum() - lengths  # of each run, among the rows that are on
    above_w = rest_w[is_on] - np.repeat((before_w + after_w) / 2, lengths)
    roomy = lengths >= width + 2  # the first and last rows are only partly on
    steps_w = np.append((level_from(starts + 1) - before_w)[roomy], (level_from(ends - 1 - width) - after_w)[roomy])
    means_w = np.repeat(np.add.reduceat(above_w, firsts) / lengths, lengths)
    if (steady_w := _steady_watts(steps_w, means_w)) is not None:
        return np.asarray(np.minimum(share_on * steady_w, rest_w.clip(min=0)))
    watts[is_on] = above_w.clip(0, _usual_peaks_w(above_w, firsts, lengths))
    return watts


def _usual_peaks_w(above_w: Floats, firsts: NDArray[np.intp], lengths: NDArray[np.intp]) -> Floats:
    """For each row of these runs, the most that a usual run draws at about that stage. More is another appliance."""
    stage_starts = (firsts[:, None] + np.arange(_STAGES) * lengths[:, None] // _STAGES).ravel()
    peaks_w = np.maximum.reduceat(above_w.clip(min=0), stage_starts).reshape(-1, _STAGES)
    nearby_w = pd.DataFrame(peaks_w.T).rolling(_NEARBY_STAGES, center=True, min_periods=1).max()
    usual_w = np.quantile(nearby_w, 0.5, axis=1, weights=lengths, method="inverted_cdf")
    return np.repeat(np.tile(usual_w, len(lengths)), np.diff(stage_starts, append=len(above_w)))


def _steady_watts(steps_w: Floats, means_w: Floats) -> float | None:
    """The one level of an appliance whose steps are alike and account for its quieter periods, at least."""
    if not len(steps_w):
        return None
    low_w, usual_w, high_w = np.quantile(steps_w, [0.25, 0.5, 0.75])
    alike = high_w - low_w <= 2 * _STEADY_SPREAD * usual_w
    return float(usual_w) if usual_w >= _LEAST_STEP_W and alike and np.quantile(means_w, 0.25) < 2 * usual_w else None
