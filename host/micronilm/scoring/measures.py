"""How good an estimate is."""

import math
import operator
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from micronilm.table.frames import in_batches
from micronilm.table.units import JOULES_PER_KWH

Floats = NDArray[np.float64]

# Those of Neural NILM (Kelly and Knottenbelt 2015), which most papers since have used.
USUAL_ON_W = {"kettle": 2000, "fridge": 50, "washing_machine": 20, "microwave": 200, "dishwasher": 10}


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def misassigned(estimate_w: ArrayLike, truth_w: ArrayLike) -> float:
    """sum|estimate - truth| / (2 sum truth), where the truth is known. 0 is perfect and "everything off" is 0.5."""
    truth = np.asarray(truth_w, dtype=np.float64)
    return _ratio(np.nansum(np.abs(np.asarray(estimate_w) - truth)), 2 * np.nansum(truth))


@dataclass(frozen=True)
class Tally:
    """The sums that the measures are made of. Those of several appliances, or of several stretches, add up."""

    readings: float = 0
    error_w: float = 0
    error_j: float = 0
    estimated_j: float = 0
    true_j: float = 0
    said_on: float = 0
    was_on: float = 0
    both_on: float = 0
    right_states: float = 0
    said_in_use: float = 0  # in any state but the first
    was_in_use: float = 0
    state_hits: float = 0

    @classmethod
    def of_watts(cls, estimate_w: Floats, truth_w: Floats, lengths_s: NDArray[Any], on_w: float) -> "Tally":
        error_w, said_on, was_on = np.abs(estimate_w - truth_w), estimate_w > on_w, truth_w > on_w
        error_j, estimated_j, true_j = ((watts * lengths_s).sum() for watts in (error_w, estimate_w, truth_w))
        times_on = {"said_on": said_on.sum(), "was_on": was_on.sum(), "both_on": (said_on & was_on).sum()}
        return cls(len(truth_w), error_w.sum(), error_j, estimated_j, true_j, **times_on)

    @classmethod
    def of_states(cls, said: NDArray[np.uint8], true: NDArray[np.uint8], states: int) -> "Tally":
        """Makonin and Popowich (2015): a true positive loses |said - true| / (number of states)."""
        hits = 1 - np.abs(said.astype(np.int64) - true)[(said > 0) & (true > 0)] / states
        in_use = {"said_in_use": (said > 0).sum(), "was_in_use": (true > 0).sum()}
        return cls(right_states=(said == true).sum(), state_hits=hits.sum(), **in_use)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(operator.add, astuple(self), astuple(other)))

    def measures(self, on_w: float) -> dict[str, float]:
        share = _ratio(self.error_j, 2 * self.true_j)
        total_error = _ratio(abs(self.estimated_j - self.true_j), self.true_j)  # errors cancel, so it flatters
        return {
            "misassigned": share,
            "estimated_kwh": self.estimated_j / JOULES_PER_KWH,
            "true_kwh": self.true_j / JOULES_PER_KWH,
            "mae_w": _ratio(self.error_w, self.readings),
            "sae": total_error,
            "on_w": on_w,
            "precision": _ratio(self.both_on, self.said_on),
            "recall": _ratio(self.both_on, self.was_on),
            "f1": _ratio(2 * self.both_on, self.said_on + self.was_on),
            "state_accuracy": _ratio(self.right_states, self.readings),
            "finite_state_f_score": _ratio(2 * self.state_hits, self.said_in_use + self.was_in_use),
            "per_reading_accuracy": 1 - share,
            "total_energy_accuracy": 1 - total_error,
        }


def noisy_share(truth: pd.DataFrame, metered: list[str], lengths_s: NDArray[Any]) -> float:
    """Equation 10, the percent-noisy measure, as a share: how much of the mains the sub-meters leave unexplained."""
    unexplained_j = mains_j = 0.0
    for rows in in_batches(len(truth)):
        mains_w = truth["mains"].to_numpy()[rows].astype(np.float64)
        metered_w = sum(np.fmax(truth[name].to_numpy()[rows], 0) for name in metered)
        unexplained_j += np.abs(mains_w - metered_w) @ lengths_s[rows]
        mains_j += mains_w @ lengths_s[rows]
    return _ratio(unexplained_j, mains_j)
