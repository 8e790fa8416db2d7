"""Watts for an appliance of which only on and off are known: what the mains does while it is on."""

import numpy as np

from micronilm.recordings.numbers import Floats

_EDGE_S = 30
_STEADY_SPREAD = 0.25  # the middle half of a two-state appliance's steps lies this close to their median
_LEAST_STEP_W = 10


def watts_while_on(share_on: Floats, rest_w: Floats, period_s: int) -> Floats:
    """`rest_w` is the mains less the appliances that are known already.

    An appliance whose steps are all alike draws that much. Any other, or one whose periods are noted only roughly,
    gets what the mains draws above its level before and after each period.
    """
    is_on = np.nan_to_num(share_on) > 0
    edges = np.flatnonzero(np.diff(is_on, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    watts = share_on * 0
    if not len(starts):
        return watts
    width = max(2, _EDGE_S // period_s)

    def level_from(rows: np.ndarray) -> Floats:
        return np.asarray(np.median(rest_w[(rows[:, None] + np.arange(width)).clip(0, len(rest_w) - 1)], axis=1))

    before_w, after_w = level_from(starts - width), level_from(ends)
    roomy = ends - starts >= width + 2  # the first and last rows are only partly on
    steps_w = np.append((level_from(starts + 1) - before_w)[roomy], (level_from(ends - 1 - width) - after_w)[roomy])
    if len(steps_w):
        low_w, usual_w, high_w = np.quantile(steps_w, [0.25, 0.5, 0.75])
        inside_w = rest_w[is_on] - np.repeat(np.minimum(before_w, after_w), ends - starts)
        is_steady = high_w - low_w <= 2 * _STEADY_SPREAD * usual_w and np.quantile(inside_w, 0.7) < 3 * usual_w
        if usual_w >= _LEAST_STEP_W and is_steady:
            return np.asarray(np.minimum(share_on * usual_w, rest_w.clip(min=0)))
    watts[is_on] = (rest_w[is_on] - np.repeat(np.minimum(before_w, after_w), ends - starts)).clip(min=0)
    return watts
