"""How good an estimate is. Each measure takes (readings, appliances); pass one column to score one appliance."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Those of Neural NILM (Kelly and Knottenbelt 2015), which most papers since have used.
USUAL_ON_W = {"kettle": 2000, "fridge": 50, "washing_machine": 20, "microwave": 200, "dishwasher": 10}


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


def misassigned(estimate_w: ArrayLike, truth_w: ArrayLike) -> float:
    """sum|estimate - truth| / (2 sum truth), where the truth is known. 0 is perfect and "everything off" is 0.5."""
    truth = np.asarray(truth_w, dtype=np.float64)
    return _ratio(np.nansum(np.abs(np.asarray(estimate_w) - truth)), 2 * np.nansum(truth))


def signal_aggregate_error(estimate_w: NDArray[np.float64], truth_w: NDArray[np.float64]) -> float:
    """|estimated total - true total| / true total. Errors in opposite directions cancel, so it flatters."""
    return _ratio(abs(estimate_w.sum() - truth_w.sum()), truth_w.sum())


def mean_absolute_error_w(estimate_w: NDArray[np.float64], truth_w: NDArray[np.float64], known: int) -> float:
    """`known` is how many of the values count. The rest are 0 in both."""
    return _ratio(np.abs(estimate_w - truth_w).sum(), known)


def on_off(said_on: NDArray[np.bool_], was_on: NDArray[np.bool_]) -> dict[str, float]:
    hits, said, were = (said_on & was_on).sum(), said_on.sum(), was_on.sum()
    return {"precision": _ratio(hits, said), "recall": _ratio(hits, were), "f1": _ratio(2 * hits, said + were)}


def finite_state_f_score(said: NDArray[np.uint8], true: NDArray[np.uint8], states: NDArray[np.int64]) -> float:
    """Makonin and Popowich (2015): F1 on states, where a true positive loses |said - true| / (number of states)."""
    hits = (said > 0) & (true > 0)
    inaccuracy = (np.abs(said.astype(np.int64) - true) / states)[hits].sum()
    return _ratio(2 * (hits.sum() - inaccuracy), (said > 0).sum() + (true > 0).sum())


def noisy_share(mains_w: NDArray[np.float64], truth_w: NDArray[np.float64]) -> float:
    """Equation 10, the percent-noisy measure, as a share: how much of the mains these sub-meters leave unexplained."""
    return _ratio(np.abs(mains_w - truth_w.sum(axis=1)).sum(), mains_w.sum())
