"""A fixed delay: readings wait in a ring, so that the trees also see what came after the one being decoded."""

import sys

from nilmcore.edges import detect_edge
from nilmcore.model.trees import step
from nilmcore.model.trees.forest import ZERO, take_differences
from nilmcore.model.trees.rises import BAND_BELOW_W, BANDS

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr16, ptr32
    from nilmcore.model.trees.tables import Trackers, Trees

STRETCHES = const(7)
QUEUED_EDGES = const(48)  # an edge that finds the queue full is not seen ahead

# The table, whose layout is part of the model format. Slot 0 stays 0.
NOW_W = const(1)  # the reading being decoded
_WAITING = const(2)  # readings after it in the ring
_OLDEST = const(3)  # the place of the first of those
_EDGES = const(4)  # in the queue
RING_SLOTS = const(5)  # a live model's table ends here
# For each stretch ahead:
LOWEST_W = const(RING_SLOTS)  # of the readings from now up to its end
HIGHEST_W = const(LOWEST_W + STRETCHES)
FINAL_W = const(HIGHEST_W + STRETCHES)  # its last reading
CHANGE = const(FINAL_W + STRETCHES)  # the mean change between its readings, in quarter watts
# For each band:
UNTIL_RISE = const(CHANGE + STRETCHES)  # readings
UNTIL_FALL = const(UNTIL_RISE + BANDS)
COMING_EDGES = const(UNTIL_FALL + BANDS)
AHEAD_SLOTS = const(COMING_EDGES + BANDS)

# A queued edge is its place in the ring, then its size.
_SIZE = const(1)  # in watts, plus ZERO
EDGE_FIELDS = const(2)

_SAMPLES_SHIFT = const(3)  # a long stretch is sampled at 8 to 16 readings
_CHANGE_W = const(200)


@micropython.bytecode
def hold_reading(table: ptr32, ring: ptr16, size: int, queue: ptr16, watts: int, edge_w: int) -> int:
    """Add a reading to the ring, and its edge to the queue."""
    slot = (table[_OLDEST] + table[_WAITING]) % size
    ring[slot] = watts
    table[_WAITING] = table[_WAITING] + 1
    count = table[_EDGES]
    if edge_w != 0 and count < QUEUED_EDGES:
        queue[count * EDGE_FIELDS] = slot
        queue[count * EDGE_FIELDS + _SIZE] = (edge_w + ZERO) & 65535
        table[_EDGES] = count + 1
    return table[_WAITING]


@micropython.bytecode
def release_reading(table: ptr32, ring: ptr16, size: int, queue: ptr16) -> int:
    """Take out the oldest reading."""
    slot = table[_OLDEST]
    table[NOW_W] = ring[slot]
    table[_OLDEST] = (slot + 1) % size
    table[_WAITING] = table[_WAITING] - 1
    if table[_EDGES] and queue[0] == slot:
        table[_EDGES] = table[_EDGES] - 1
        for index in range(table[_EDGES] * EDGE_FIELDS):
            queue[index] = queue[index + EDGE_FIELDS]
    return table[NOW_W]


@micropython.viper
def scan_readings(table: ptr32, ring: ptr16, size: int, ends: ptr16) -> int:
    """Sum up each stretch. Where the readings run out, the last one is taken to go on."""
    now = table[_OLDEST] + size - 1
    last = table[_WAITING]
    lowest = table[NOW_W]
    highest = lowest
    watts = lowest
    ahead = 0
    for stretch in range(STRETCHES):
        end = ends[stretch]
        stride = (end - ahead) >> _SAMPLES_SHIFT
        count = 1
        swing_w = 0
        while ahead < end and ahead < last:
            ahead += stride if stride else 1
            if ahead > last:
                ahead = last
            watts = ring[(now + ahead) % size]
            change_w = watts - ring[(now + ahead - 1) % size]
            if change_w < 0:
                change_w = 0 - change_w
            swing_w += change_w if change_w < _CHANGE_W else _CHANGE_W
            count += 1
            if watts < lowest:
                lowest = watts
            if watts > highest:
                highest = watts
        table[LOWEST_W + stretch] = lowest
        table[HIGHEST_W + stretch] = highest
        table[FINAL_W + stretch] = watts
        table[CHANGE + stretch] = (swing_w << 2) // count
    return 0


@micropython.viper
def scan_edges(table: ptr32, size: int, queue: ptr16, bands: ptr16) -> int:
    """A wait is `size` if no such edge is in sight."""
    for slot in range(UNTIL_RISE, AHEAD_SLOTS):
        table[slot] = size if slot < COMING_EDGES else 0
    for index in range(table[_EDGES]):
        ahead = (queue[index * EDGE_FIELDS] + size - table[_OLDEST]) % size
        watts = queue[index * EDGE_FIELDS + _SIZE] - ZERO
        slot = UNTIL_RISE
        if watts < 0:
            watts = 0 - watts
            slot = UNTIL_FALL
        for band in range(BANDS):
            if watts >= bands[band] and watts < bands[BAND_BELOW_W + band]:
                table[COMING_EDGES + band] = table[COMING_EDGES + band] + 1
                if ahead < table[slot + band]:
                    table[slot + band] = ahead
    return 0


@micropython.bytecode
def next_reading(t: "Trackers", mains_w: int) -> int:
    """The reading whose turn it is, or -1. A `mains_w` of -1 takes the next without waiting for its look-ahead."""
    size = len(t.ring)
    if mains_w >= 0:
        edge_w = detect_edge(t.scout, mains_w, step.SLOPE_W, step.EDGE_W)
        if hold_reading(t.ahead, t.ring, size, t.queue, mains_w, edge_w) < size:
            return -1
    return release_reading(t.ahead, t.ring, size, t.queue) if t.ahead[_WAITING] else -1


@micropython.bytecode
def describe_ahead(t: "Trackers") -> None:
    if len(t.ring) > 1:
        scan_readings(t.ahead, t.ring, len(t.ring), t.ends)
        scan_edges(t.ahead, len(t.ring), t.queue, t.bands)
        take_differences(t.ahead, t.pairs, t.first[2], t.first[3], t.features)


@micropython.bytecode
def step_delayed(t: "Trees", mains_w: int, minute_of_day: int) -> int:
    """`step_live`, for the reading whose turn it is. With no delay the two do the same."""
    if mains_w >= 0:
        t.memory[step.CLOCK] = minute_of_day + 1
    turn_w = next_reading(t.trackers, mains_w)
    if turn_w < 0 <= mains_w:  # the ring is still filling
        return turn_w
    if turn_w >= 0 and step.observe(t.trackers, turn_w, t.memory[step.CLOCK] - 1, not t.memory[step.GOING]):
        step.describe(t.trackers)
        describe_ahead(t.trackers)
        step.decide(t, turn_w)
    return step.answer(t, turn_w)
