"""How far one file's clock is from the mains': the shift at which its appliances' steps show in the mains."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from micronilm.recordings.numbers import Floats

_MOST_OFFSET_S = 15 * 3600  # a clock that is set to the wrong zone
_MOST_COMPARED_ROWS = 1 << 19
_STEP_WINDOW_S = 20  # plugs report a change some seconds late
_LEAST_LEAD = 1.25  # of the best shift over any other, since a fridge repeats itself
_LEAST_DEVIATIONS = 5  # of the best shift above chance


@dataclass(frozen=True)
class Offset:
    seconds: int  # to add to the other file's times
    confirmed: bool


def find_offset(
    times_s: Floats, mains_w: Floats, period_s: int, other_at: Callable[[Floats, int], Floats], from_s: float
) -> Offset:
    """`other_at` gives the other file's mean load over periods from any times; its readings start at `from_s`."""
    most_lag = _MOST_OFFSET_S // period_s
    near = slice(np.searchsorted(times_s, from_s - _MOST_OFFSET_S), None)
    places = np.rint((times_s[near][:_MOST_COMPARED_ROWS] - times_s[near][:1]) / period_s).astype(np.int64)
    places = places[places < _MOST_COMPARED_ROWS]
    if len(places) < 2 or most_lag < 2:
        return Offset(0, confirmed=False)
    mains = np.full(places[-1] + 1 + 2 * most_lag, np.nan)
    mains[most_lag + places] = mains_w[near][: len(places)]
    other = other_at(times_s[near][0] + (np.arange(len(mains)) - most_lag) * period_s, period_s)

    window = max(1, round(_STEP_WINDOW_S / period_s))
    mains, other = (np.nan_to_num(each[window:] - each[:-window]) for each in (mains, other))
    # Roots keep a few large steps of other appliances from outweighing many small ones that match.
    mains, other = (np.sign(each) * np.sqrt(np.abs(each)) for each in (mains, other))
    size = 1 << (len(mains) + most_lag).bit_length()
    circular = np.fft.irfft(np.fft.rfft(mains, size) * np.fft.rfft(other, size).conj(), size)
    lags = np.arange(-most_lag, most_lag + 1)
    match = circular[lags]

    best = match.argmax()
    rival = match[np.abs(lags - lags[best]) > 3 * window].max(initial=0)
    if match[best] <= max(_LEAST_LEAD * rival, _LEAST_DEVIATIONS * match.std()):
        return Offset(0, confirmed=False)
    in_step = match[most_lag] >= 0.95 * match[best]
    return Offset(0 if in_step else int(lags[best]) * period_s, confirmed=True)
