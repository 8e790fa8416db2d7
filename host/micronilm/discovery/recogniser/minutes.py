"""A history at any rate as the minutes that the network reads. Long gaps are cut out, and short ones bridged."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from micronilm.discovery.recogniser.features import DOUBT, PERIOD, SLICE_S, SUMMARY_ROWS, Floats, doubt_of, summarised
from micronilm.table.flows import SOLAR
from micronilm.table.spans import Seconds, Spans, spans_of
from nilmcore.gaps import is_outage

LONGEST_PERIOD_S = 3600  # slower rows are passed over

_STEADY_RATE_MINUTES = 31


@dataclass(frozen=True)
class Minutes:
    starts_s: Seconds
    summary: Floats

    def containing(self, times_s: Seconds) -> NDArray[np.intp]:
        """The position of each time's minute, or -1."""
        positions = self.starts_s.searchsorted(times_s, "right") - 1
        return np.where(times_s - self.starts_s[positions] < 60, positions, -1)

    def amid(self, times_s: Seconds) -> NDArray[np.intp]:
        """As `containing`, for the middle of the rows that begin at these times."""
        positions = self.containing(times_s)
        if (halves_s := self.summary[PERIOD][positions].astype(np.int64) // 2).max(initial=0) < SLICE_S:
            return positions
        middles = self.containing(times_s + halves_s)
        return np.where(middles < 0, positions, middles)

    def places(self, times_s: NDArray[np.float64]) -> NDArray[np.float64]:
        """As positions with fractions. A time in a gap is placed at the gap."""
        positions = (self.starts_s.searchsorted(times_s, "right") - 1).clip(0)
        return np.asarray(positions + ((times_s - self.starts_s[positions]) / 60).clip(0, 1))


def minutes_of(pieces: Iterable[pd.DataFrame], *, has_solar: bool = False) -> Minutes:
    """Minutes are counted from the first row, so that one-minute rows stay whole.

    With `has_solar`, the pieces have that column, and its sensor may report less often than the rows come.
    """
    starts_s, summaries = [np.empty(0, np.int64)], [np.empty((SUMMARY_ROWS, 0), np.float32)]
    waiting, next_s = np.empty((3 + has_solar, 0)), None
    for spans in spans_of(pieces, ["mains", *[SOLAR] * has_solar]):
        waiting = np.hstack([waiting, [spans.starts_s, spans.ends_s, *spans.watts]])
        next_s = int(waiting[0, 0]) if next_s is None else next_s
        until_s = next_s + (int(waiting[0, -1]) - next_s) // 60 * 60  # the last span may yet be bridged to the next
        _add(waiting, next_s, until_s, starts_s, summaries)
        waiting, next_s = waiting[:, max(0, waiting[0].searchsorted(until_s, "right") - 1) :], until_s
    if next_s is not None:
        _add(waiting, next_s, int(waiting[1, -1]), starts_s, summaries)
    summary = np.hstack(summaries)
    summary[PERIOD] = median_filter(summary[PERIOD], _STEADY_RATE_MINUTES)
    if has_solar:
        summary[DOUBT] = doubt_of(summary[DOUBT])
    return Minutes(np.concatenate(starts_s), summary)


def unrest_of(watts: Floats) -> Floats:
    """How much a load is changing about each minute, for sharing out what happens within it."""
    steps_w = np.abs(np.diff(watts, prepend=watts[:1], append=watts[-1:]))
    return np.asarray(np.square(steps_w[:-1] + steps_w[1:]))


def _add(
    rows: NDArray[np.float64], since_s: int, until_s: int, found_s: list[Seconds], summaries: list[Floats]
) -> None:
    starts_s, ends_s, watts, *solar_w = rows
    lengths_s = ends_s - starts_s
    gaps_s = np.append(starts_s[1:] - ends_s[:-1], 0)
    ends_s = np.where(is_outage(gaps_s), ends_s, ends_s + gaps_s)
    watts = np.where(lengths_s > LONGEST_PERIOD_S + 60, np.nan, watts)
    lasts = np.append(np.flatnonzero(starts_s[1:] > ends_s[:-1]), -1)
    stretches_s = zip(starts_s[np.append(0, lasts[:-1] + 1)], ends_s[lasts], strict=True)
    numbers = [
        np.arange(max(0, (start - since_s) // 60), (min(end, until_s) - since_s) / 60) for start, end in stretches_s
    ]
    minutes_s = since_s + 60 * np.concatenate(numbers).astype(np.int64)
    if not len(minutes_s):
        return
    edges_s = minutes_s[:, None] + np.arange(0, 60, SLICE_S)
    slices = pd.DataFrame(
        Spans(starts_s, ends_s, watts).means(edges_s.ravel().astype(float), SLICE_S).reshape(edges_s.shape)
    )
    slices_w = slices.ffill(axis=1).bfill(axis=1).to_numpy(np.float32)
    known = np.isfinite(slices_w[:, 0])
    firsts = (starts_s.searchsorted(minutes_s[known], "right") - 1).clip(0)
    found_s.append(minutes_s[known])
    summaries.append(summarised(slices_w[known], lengths_s[firsts].astype(np.float32)))
    if solar_w:  # kept there until all of it is known
        summaries[-1][DOUBT] = np.nan_to_num(solar_w[0][firsts])
