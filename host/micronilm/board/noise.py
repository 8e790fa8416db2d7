"""The ADC's noise floor, measured with the clamp in place: it is whatever lies between the mains' harmonics."""

import cmath
import math
from collections.abc import Iterable, Sequence
from statistics import fmean, median

from nilmcore.wattmeter import CORRELATION_TENTHS
from nilmcore.window import MOST_FRAMES, WINDOW_MS

_OUTLIER = 8  # times the median; noise passes that in 1 bin of 256, and so loses 2.2% of its power
_KEPT_POWER = 0.978
# A load reads steadily once its correlation is three standard errors above the wattmeter's threshold.
_SURE_CORRELATION = CORRELATION_TENTHS / 10 + 3 / math.sqrt(MOST_FRAMES)


def noise_mv(windows: Iterable[Sequence[int]], hz: int) -> float:
    """The RMS of white noise in windows of raw millivolts."""
    powers = [power for window in windows for power in _between_harmonics(window, hz * WINDOW_MS // 1000)]
    limit = _OUTLIER * median(powers)
    return math.sqrt(fmean(power for power in powers if power <= limit) / _KEPT_POWER)


def smallest_load_w(noise_va: float, has_voltage: bool) -> int:
    """The least that one clamp reads steadily, rather than as idle."""
    # Against the clean voltage, correlation is a ratio of amplitudes; against the last cycle, a ratio of powers.
    signal_share = _SURE_CORRELATION**2 if has_voltage else _SURE_CORRELATION
    return math.ceil(noise_va * math.sqrt(signal_share / (1 - signal_share)))


def _between_harmonics(window: Sequence[int], cycles: int) -> list[float]:
    """A Hann periodogram, scaled so that each bin's mean is the noise's variance."""
    size, bias = len(window), fmean(window)
    turns = [cmath.exp(-2j * math.pi * step / size) for step in range(size)]
    tapered = [(sample - bias) * (1 - turn.real) for sample, turn in zip(window, turns, strict=True)]
    bins = [index for index in range(size // 2) if 1 < index % cycles < cycles - 1]
    sums = (sum(value * turns[index * step % size] for step, value in enumerate(tapered)) for index in bins)
    return [abs(total) ** 2 / (1.5 * size) for total in sums]
