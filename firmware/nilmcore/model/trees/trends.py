"""What the mains has been doing: recent readings, extremes over spans from seconds to a day, and averages."""

import sys

from nilmcore.limits import MOST_WATTS

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr16, ptr32

RECENTS = const(13)
SPANS = const(9)
AVERAGES = const(5)

# The table, whose layout is part of the model format. Slot 0 stays 0.
# A low is kept as the most headroom below MOST_WATTS, so that zeros mean "nothing yet".
QUARTER_HOUR = const(1)  # of the day, from 1; 0 without a clock
HEADROOM = const(2)
ABOVE_BASE = const(3)  # the reading less the low of the longest span
_DECIDED_W = const(4)  # the reading at the last decision
_UNDECIDED = const(5)  # readings since then
_SETTLING = const(6)
_STARTED = const(7)
RECENT = const(8)  # newest first
_PREVIOUS = const(RECENT + 1)
# For each span:
HIGH = const(RECENT + RECENTS)
LOW = const(HIGH + SPANS)
BASE = const(LOW + SPANS - 1)  # the low of the longest
# For each high and then each low:
_THIS_BLOCK = const(LOW + SPANS)  # the extreme of the block that is filling
_LAST_BLOCK = const(_THIS_BLOCK + 2 * SPANS)
_BLOCK_LEFT = const(_LAST_BLOCK + 2 * SPANS)  # readings
BASE_BLOCK_LEFT = const(_BLOCK_LEFT + BASE - HIGH)
# For each average:
MEAN = const(_BLOCK_LEFT + 2 * SPANS)
SWING = const(MEAN + AVERAGES)  # the mean change between readings, in quarter watts
JITTER = const(SWING + AVERAGES)  # the same with large changes cut down, in sixteenths
_EXACT = const(JITTER + AVERAGES)  # each mean, swing and jitter before it is rounded
TREND_SLOTS = const(_EXACT + 3 * AVERAGES)

_LONG_BLOCK = const(16)  # readings; over longer blocks, one stray reading must not set an extreme
_JITTER_W = const(40)
_FRACTION_BITS = const(12)
_CHANGE_W = const(15)
_SETTLING_READINGS = const(3)


@micropython.viper
def track_extremes(table: ptr32, blocks: ptr16, watts: int, median_w: int) -> int:
    """A span is the block of readings that is filling and the two before it. Returns the load above base."""
    for slot in range(HIGH, _THIS_BLOCK):
        block = blocks[slot - (HIGH if slot < LOW else LOW)]
        value = watts if block < _LONG_BLOCK else median_w
        if slot >= LOW:
            value = MOST_WATTS - value
        left = table[slot + (_BLOCK_LEFT - HIGH)]
        if left == 0:
            left = block
            newer = table[slot + (_THIS_BLOCK - HIGH)]
            older = table[slot + (_LAST_BLOCK - HIGH)]
            table[slot] = newer if newer > older else older
            table[slot + (_LAST_BLOCK - HIGH)] = newer
            table[slot + (_THIS_BLOCK - HIGH)] = 0
        table[slot + (_BLOCK_LEFT - HIGH)] = left - 1
        if value > table[slot + (_THIS_BLOCK - HIGH)]:
            table[slot + (_THIS_BLOCK - HIGH)] = value
            if value > table[slot]:
                table[slot] = value
    table[HEADROOM] = MOST_WATTS - watts
    above_w = table[BASE] + watts - MOST_WATTS
    table[ABOVE_BASE] = above_w if above_w > 0 else 0
    return table[ABOVE_BASE]


@micropython.viper
def track_averages(table: ptr32, shifts: ptr16, watts: int) -> int:
    """Recent readings, and exponential averages that forget over 2 to the power of each shift."""
    started = table[_STARTED]
    table[_STARTED] = 1
    for slot in range(RECENT + RECENTS - 1, RECENT, -1):
        table[slot] = table[slot - 1] if started else watts
    table[RECENT] = watts
    change_w = watts - table[_PREVIOUS]
    if change_w < 0:
        change_w = 0 - change_w
    average = 0
    value = watts
    rounding = _FRACTION_BITS
    for slot in range(MEAN, _EXACT):
        if average == AVERAGES:
            average = 0
            rounding -= 2
            value = _JITTER_W if slot == JITTER and change_w > _JITTER_W else change_w
        exact = table[slot + (_EXACT - MEAN)]
        exact += ((value << _FRACTION_BITS) - exact) >> (shifts[average] if started else 0)
        table[slot + (_EXACT - MEAN)] = exact
        table[slot] = exact >> rounding
        average += 1
    return 0


@micropython.bytecode
def decision_due(table: ptr32, rest: int, minute_of_day: int, after_gap: int) -> int:
    """1 if the trees should run: for a few readings after the mains moves, and every `rest` readings otherwise."""
    watts = table[RECENT]
    table[QUARTER_HOUR] = (minute_of_day + 15) // 15
    moved_w = watts - table[_DECIDED_W]
    noise_w = _CHANGE_W + (watts >> 6)
    if after_gap or moved_w > noise_w or moved_w + noise_w < 0:
        table[_SETTLING] = _SETTLING_READINGS
    table[_UNDECIDED] = table[_UNDECIDED] + 1
    if table[_SETTLING]:
        table[_SETTLING] = table[_SETTLING] - 1
    elif table[_UNDECIDED] < rest:
        return 0
    table[_DECIDED_W] = watts
    table[_UNDECIDED] = 0
    return 1
