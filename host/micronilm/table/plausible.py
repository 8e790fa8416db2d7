"""What a house can draw and how a counter behaves, which tell a wrong unit or a false reading, in a file and live."""

import numpy as np
from numpy.typing import NDArray

NOTHING_W = 2  # less than any home's standby
MOST_MEAN_WATTS = 30_000
ONLY_WATTS_REACH = 250  # no home draws that many kW or amps
_LEAST_MEAN_WATTS = 25

FEWEST_RISES = 5  # that show a counter
CREEPING_SHARE = 0.1  # of its reading is the most that an old counter rises in a short while
RESET_SHARE = 0.9  # a counter that falls below this share of its reading has started again
LARGEST_STEP_BACK_WH = 1000
LEAST_JUMP_WH = 1500  # a coarse counter takes smaller steps than this at once
FALLS_OF_A_NET_COUNTER = 3  # in a row


def too_small_for_watts(mains: NDArray[np.float64]) -> bool:
    """Whether a mains that should be in watts looks like kW or amps."""
    sizes = np.abs(mains[np.isfinite(mains)])
    is_small = len(sizes) and sizes.mean() < _LEAST_MEAN_WATTS and sizes.max() < ONLY_WATTS_REACH
    return bool(is_small and (sizes % 1).any())


def keeps_rising(known: NDArray[np.float64]) -> bool:
    """As a counter does, which hardly ever falls."""
    changes = np.diff(known)
    rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    creeps_up = rises and not falls and np.ptp(known) < CREEPING_SHARE * known[0]
    return bool(creeps_up or rises >= FEWEST_RISES and falls <= rises / 9)
