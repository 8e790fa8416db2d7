"""From the smoothed mains to steps: edges that are timed by their area and sized by the levels on either side.

All of it runs once a beat, which is a reading or about ten seconds, whichever is longer.
"""

import sys

from nilmcore.discovery.scales import CLOCK_MASK, TICKS
from nilmcore.edges import EDGE_READINGS, LAST, RUN_READINGS, detect_edge

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr16, ptr32

_SLOPE_W = const(20)
_EDGE_W = const(30)
_LARGE_W = const(500)  # such a step needs no long mean, and so shows sooner
_SMALLEST_STEP_W = const(20)  # what must be left of an edge once its overshoot has died away

# The step that `find_step` last returned.
STEP_TIME = const(0)
STEP_LEVEL = const(1)  # the mains after it
# The edge that waits for the level after it to settle.
_WAITING = const(2)  # 0, _FALL or _RISE
_TIME = const(3)
_BEFORE = const(4)
# The mean since that edge, in sixteenths of a watt; once it has settled, a moving mean.
_LEVEL = const(5)
_LEVEL_BEATS = const(6)
_RAMP = const(7)  # the sum of the beats of the edge that is still growing
STEP_FIELDS = const(8)

_FALL = const(1)
_RISE = const(2)


@micropython.bytecode
def find_step(steps: "ptr32", detector: "ptr16", watts: int, began: int, stride: int, settle_beats: int) -> int:
    """Take a beat of `stride` readings that `began` then. Returns the signed size of a step that is now known, or 0."""
    previous = detector[LAST]
    edge = detect_edge(detector, watts, _SLOPE_W, _EDGE_W)
    step = 0
    if edge:
        step = _size_waiting_edge(steps)
        beats = detector[EDGE_READINGS]
        # A sudden edge with the same area under it would have come this much after the ramp's start.
        late = (beats * previous - steps[_RAMP]) * TICKS // edge
        steps[_WAITING] = _RISE if edge > 0 else _FALL
        steps[_TIME] = (began - (beats * TICKS - late) * stride) & CLOCK_MASK
        steps[_BEFORE] = steps[_LEVEL] >> 4
        steps[_LEVEL] = previous << 4
        steps[_LEVEL_BEATS] = 1
    if detector[RUN_READINGS]:
        steps[_RAMP] = watts + (steps[_RAMP] if detector[RUN_READINGS] > 1 else 0)
    else:
        steps[_LEVEL_BEATS] = min(steps[_LEVEL_BEATS] + 1, settle_beats)
        steps[_LEVEL] += ((watts << 4) - steps[_LEVEL]) // steps[_LEVEL_BEATS]
    large = abs((steps[_LEVEL] >> 4) - steps[_BEFORE]) >= _LARGE_W
    if step == 0 and steps[_LEVEL_BEATS] >= (2 if large else settle_beats):
        step = _size_waiting_edge(steps)
    return step


@micropython.bytecode
def _size_waiting_edge(steps: "ptr32") -> int:
    waiting = steps[_WAITING]
    level = steps[_LEVEL] >> 4
    size = level - steps[_BEFORE]
    steps[_WAITING] = 0
    if waiting != (_RISE if size > 0 else _FALL) or abs(size) < _SMALLEST_STEP_W:
        return 0
    steps[STEP_TIME] = steps[_TIME]
    steps[STEP_LEVEL] = level
    return size


@micropython.bytecode
def known_level(steps: "ptr32") -> int:
    """The mains as the steps so far leave it, and as it has drifted since."""
    return steps[_BEFORE] if steps[_WAITING] else steps[_LEVEL] >> 4
