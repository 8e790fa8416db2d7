"""A history laid out on the clock at one scale, so that the same hour of another day is a whole day away."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from micronilm.discovery.recogniser.features import DOUBT, MEAN, PERIOD, SUMMARY_ROWS, Floats
from micronilm.discovery.recogniser.scales import QUARTERS, Scale
from micronilm.table.spans import Seconds
from micronilm.table.units import DAY_S


@dataclass(frozen=True)
class Ticks:
    """Those that were read. In `window`, the gaps between them are put back."""

    scale: Scale
    starts_s: Seconds
    summary: Floats
    places: NDArray[np.int64]

    @classmethod
    def of(cls, scale: Scale, starts_s: Seconds, summary: Floats) -> "Ticks":
        return cls(scale, starts_s, summary, on_the_clock(starts_s, scale.tick_s))

    def window(self, first: int) -> tuple[slice, Floats]:
        """The ticks that were read in the window that begins at this place, and its summary."""
        read = slice(*self.places.searchsorted([first, first + self.scale.window_ticks]))
        summary = np.full((SUMMARY_ROWS, self.scale.window_ticks), np.nan, np.float32)
        summary[:, self.places[read] - first] = self.summary[:, read]
        return read, summary

    def only(self, chosen: NDArray[np.bool_]) -> "Ticks":
        return self if chosen.all() else Ticks.of(self.scale, self.starts_s[chosen], self.summary[:, chosen])


def on_the_clock(starts_s: Seconds, tick_s: int) -> NDArray[np.int64]:
    """Each tick's place. Whole days are taken out of a gap, so that a year of silence costs nothing."""
    steps = np.diff(starts_s, prepend=starts_s[:1] - tick_s) // tick_s
    return np.asarray(np.cumsum((steps - 1) % (DAY_S // tick_s) + 1) - 1)


def in_quarters(starts_s: Seconds, summary: Floats) -> tuple[Ticks, NDArray[np.intp]]:
    """Minutes as quarters of an hour, and each minute's quarter. They begin where the first slow row does."""
    origin_s = starts_s[np.argmax(summary[PERIOD] >= QUARTERS.tick_s)]
    numbers = (starts_s - origin_s) // QUARTERS.tick_s
    begins = np.diff(numbers, prepend=numbers[0] - 1) > 0
    firsts = np.flatnonzero(begins)
    means = np.add.reduceat(summary, firsts, axis=1) / np.diff(firsts, append=len(numbers))
    quarters = np.zeros((SUMMARY_ROWS, len(firsts)), np.float32)
    quarters[MEAN], quarters[PERIOD], quarters[DOUBT] = means[MEAN], means[PERIOD].clip(QUARTERS.tick_s), 0
    return Ticks.of(QUARTERS, origin_s + QUARTERS.tick_s * numbers[firsts], quarters), np.cumsum(begins) - 1
