"""A load's states by the paper's rule: the peaks of its probability mass function."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.table.frames import appliance_names
from nilmcore.limits import MOST_WATTS

EPSILON = 0.00021  # the paper's: a rarer peak is noise


@dataclass(frozen=True)
class LoadStates:
    peaks: NDArray[np.int64]  # y_peak, in bins; OFF comes first, at bin 0
    starts: NDArray[np.int64]  # the lowest bin of each state
    probabilities: NDArray[np.float64]

    def of(self, bins: NDArray[np.int64]) -> NDArray[np.uint8]:
        """The state of each reading."""
        return (np.searchsorted(self.starts, bins, side="right") - 1).astype(np.uint8)


def bin_watts_for(mains_w: NDArray[np.int32], factor: float = 1) -> int:
    """`factor` times the Freedman-Diaconis width, but no finer than the meter, or every value would be a peak."""
    lower, upper = np.percentile(mains_w, [25, 75])
    seen = np.flatnonzero(np.bincount(mains_w))
    resolution = np.percentile(np.diff(seen), 25) if len(seen) >= 20 else 1  # a few levels tell nothing of the meter
    width_w = factor * 2 * (upper - lower) / len(mains_w) ** (1 / 3)
    return int(np.clip(round(max(width_w, resolution)), 1, MOST_WATTS))


def to_bins(watts: NDArray[np.int32], bin_watts: int) -> NDArray[np.int64]:
    return (watts.astype(np.int64) + bin_watts // 2) // bin_watts


def find_states(counts: NDArray[np.int64], most_states: int) -> LoadStates:
    """States from the number of readings in each bin. Where there are too many peaks, the tallest stay."""
    pmf = counts / counts.sum()
    left, right = np.append(1, pmf[:-1]), np.append(pmf[1:], 0)
    tops = np.flatnonzero((left < pmf) & (pmf > right) & (pmf > EPSILON))
    tallest = tops[np.argsort(-pmf[tops], kind="stable")[: most_states - 1]]
    peaks = np.append(0, np.sort(tallest))
    starts = np.array([0, *(_valley(pmf, below, above) for below, above in zip(peaks, peaks[1:], strict=False))])
    return LoadStates(peaks, starts, np.add.reduceat(pmf, starts))


def _valley(pmf: NDArray[np.float64], below: int, above: int) -> int:
    """The lowest bin between two peaks begins the upper state, as in the paper's Table I."""
    between = np.arange(below + 1, above + 1)
    lowest = between[pmf[between] == pmf[between].min()] if above > below + 1 else between
    return int(lowest[np.abs(lowest - (below + above) / 2).argmin()])


def _whole_watts(load: "pd.Series[float]") -> NDArray[np.int32]:
    return np.asarray(load.to_numpy().clip(0, MOST_WATTS).round(), dtype=np.int32)  # several times faster than pandas


@dataclass(frozen=True)
class Quantiser:
    """The paper's bins and states for a table."""

    bin_watts: int
    loads: dict[str, LoadStates]

    @classmethod
    def learn(cls, table: pd.DataFrame, bin_watts: int, most_states: int) -> "Quantiser":
        def counts(name: str) -> NDArray[np.int64]:
            by_watt = np.bincount(_whole_watts(table[name].dropna()))
            return np.bincount(to_bins(np.arange(len(by_watt), dtype=np.int32), bin_watts), by_watt).astype(np.int64)

        return cls(bin_watts, {name: find_states(counts(name), most_states) for name in appliance_names(table)})

    def digits(self, table: pd.DataFrame) -> NDArray[np.uint8]:
        """Each reading's appliance states."""
        columns = [load.of(to_bins(_whole_watts(table[name]), self.bin_watts)) for name, load in self.loads.items()]
        return np.column_stack(columns)
