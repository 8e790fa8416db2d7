"""Turns the owner's "that was the oven" into watts."""

from collections.abc import Iterable, Iterator

import numpy as np

from micronilm.discovery.recogniser.features import MEAN, Floats
from micronilm.discovery.recogniser.minutes import Minutes
from micronilm.home.appliances import Mark

_MARGIN_MINUTES = 10  # on each side, in which the level without the appliance is looked for


def marked_runs(marks: Iterable[Mark], minutes: Minutes) -> Iterator[tuple[int, slice, Floats]]:
    """Each mark that lies in these minutes: its appliance, its minutes, and what the mains rose by in them."""
    mains_w = minutes.summary[MEAN]
    for mark in marks:
        first, end = minutes.starts_s.searchsorted([mark.since_s - 59, mark.until_s]).tolist()
        if first < end:
            sides_w = mains_w[max(0, first - _MARGIN_MINUTES) : first + 1], mains_w[end - 1 : end + _MARGIN_MINUTES]
            without_w = np.linspace(sides_w[0].min(), sides_w[1].min(), end - first, dtype=np.float32)
            yield mark.appliance, slice(first, end), (mains_w[first:end] - without_w).clip(0)
