"""Energy counters, with their resets, small steps back and false readings."""

import numpy as np
from numpy.typing import NDArray

from micronilm.recordings.numbers import Floats

_RESET_SHARE = 0.9  # a counter that falls below this share of its reading has started again
_HOUR_S = 3600


def believable(readings: Floats) -> NDArray[np.bool_]:
    """False for a run of equal readings, mostly zeros, after which the counter goes on from where it was."""
    run_starts = np.diff(readings, prepend=np.nan) != 0
    levels = readings[run_starts]
    before, during, after = levels[:-2], levels[1:-1], levels[2:]
    far = (during < _RESET_SHARE * before) | (_RESET_SHARE * during > after)
    false = np.zeros(len(levels), bool)
    false[1:-1] = far & (after >= before) & (after - before < np.abs(during - before) / 20)
    return np.asarray(~false[np.cumsum(run_starts) - 1])


def rises_of(readings: Floats, largest_step_back: float) -> Floats:
    """The energy between each reading and the next. After a step back, nothing counts until it is made good."""
    changes = np.diff(readings)
    restarts = (changes < -largest_step_back) | (readings[1:] < _RESET_SHARE * readings[:-1]) & (changes < 0)
    again = readings[1:][restarts]
    from_zero = again < readings[:-1][restarts] / 2  # otherwise it was corrected or replaced
    changes[restarts] = np.where(from_zero, again.clip(min=0), 0)
    highest = np.maximum.accumulate(np.concatenate([[0], changes.cumsum()]))
    return np.diff(highest)


def from_hourly_statistics(times_s: Floats, readings: Floats) -> tuple[Floats, Floats]:
    """Move the leading rows that fall on whole hours to the end of their hour, where the reading was taken."""
    off_the_hour = np.flatnonzero(times_s % _HOUR_S)
    hourly = off_the_hour[0] if len(off_the_hour) else len(times_s)
    if hourly < 2:
        return times_s, readings
    moved_s = times_s[:hourly] + _HOUR_S
    kept = np.searchsorted(moved_s, times_s[hourly]) if hourly < len(times_s) else hourly
    return np.concatenate([moved_s[:kept], times_s[hourly:]]), np.concatenate([readings[:kept], readings[hourly:]])
