"""The lightweight UNILM stage: a running median, edge sharpening, and on and off events.

This one detector serves the meter's events, the trees' features and discovery's pulses; they differ in settings.
"""

import sys

from nilmcore.tables import zeros

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr16

# A median's table: these two, then the readings in order of arrival, then the same readings sorted.
_OLDEST = const(0)
_FILLED = const(1)
_RING = const(2)

# A detector's table.
LEVEL = const(0)  # the sharpened signal: it holds still during a run of changes, then jumps
LAST = const(1)  # the newest reading; LAST - LEVEL is the edge that is still growing
EDGE_READINGS = const(2)  # how many readings the edge that was just reported took
RUN_READINGS = const(3)  # the same for the edge that is still growing
_STARTED = const(4)


def new_median(size: int) -> "ptr16":
    """State for `running_median`. All zeros is also the state after a gap."""
    return zeros("H", _RING + 2 * size)


def new_detector() -> "ptr16":
    """State for `detect_edge`. All zeros is also the state after a gap."""
    return zeros("H", _STARTED + 1)


@micropython.bytecode
def running_median(state: ptr16, size: int, watts: int) -> int:
    """The median of the last `size` readings. It lags a step by `size // 2` readings."""
    ranked = _RING + size
    if state[_FILLED] == 0:
        state[_FILLED] = 1
        for slot in range(_RING, ranked + size):
            state[slot] = watts
    oldest = state[_OLDEST]
    leaving = state[_RING + oldest]
    state[_RING + oldest] = watts
    state[_OLDEST] = oldest + 1 if oldest + 1 < size else 0
    hole = ranked
    while state[hole] != leaving:
        hole += 1
    while hole > ranked and state[hole - 1] > watts:
        state[hole] = state[hole - 1]
        hole -= 1
    while hole + 1 < ranked + size and state[hole + 1] < watts:
        state[hole] = state[hole + 1]
        hole += 1
    state[hole] = watts
    return state[ranked + (size >> 1)]


@micropython.bytecode
def detect_edge(state: ptr16, watts: int, slope_w: int, threshold_w: int) -> int:
    """The signed size of the edge that ended with the previous reading, or 0.

    An edge is a run of same-sign changes, each over `slope_w`, that add up to at least `threshold_w`.
    """
    if state[_STARTED] == 0:
        state[_STARTED] = 1
        state[LEVEL] = watts
        state[LAST] = watts
    last = state[LAST]
    state[LAST] = watts
    grown = last - state[LEVEL]
    change = watts - last
    if (grown > 0 and change > slope_w) or (grown < 0 and change + slope_w < 0):
        state[RUN_READINGS] = state[RUN_READINGS] + 1
        return 0
    state[EDGE_READINGS] = state[RUN_READINGS]
    if change > slope_w or change + slope_w < 0:
        state[LEVEL] = last
        state[RUN_READINGS] = 1
    else:
        state[LEVEL] = watts
        state[RUN_READINGS] = 0
    return grown if grown >= threshold_w or grown + threshold_w <= 0 else 0
