"""What has been switched: rises that no fall has matched, the pulses that ended, and the history of each power band.

A band is a range of edge sizes, in which one of the home's appliances switches. Time since an event is kept as its
freshness, which counts down by one a reading, so that zeros mean "long ago".
"""

import sys

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr16, ptr32

BANDS = const(12)
RISES = const(8)
PULSES = const(3)

# The table, whose layout is part of the model format. Slot 0 stays 0.
LOAD = const(1)  # the reading above base
OPEN_TOTAL = const(2)  # of the open rises
LARGE_TOTAL = const(3)  # of those from _LARGE_W up
LARGEST_W = const(4)  # the largest open rise
LARGEST_FRESH = const(5)
# For each band:
BAND_OPEN_W = const(6)  # its newest open rise
BAND_OPEN_FRESH = const(BAND_OPEN_W + BANDS)
# For each open rise and each large pulse, newest first:
RISE_W = const(BAND_OPEN_FRESH + BANDS)
PULSE_W = const(RISE_W + RISES)
RISE_FRESH = const(PULSE_W + PULSES)  # from here up to BAND_LENGTH, every slot ages
PULSE_FRESH = const(RISE_FRESH + RISES)  # of its fall
# For each band:
BAND_ROSE = const(PULSE_FRESH + PULSES)  # the freshness of its last rise
BAND_FELL = const(BAND_ROSE + BANDS)
BAND_LENGTH = const(BAND_FELL + BANDS)  # the freshness of its last pulse's rise, when that fell
BAND_EDGES = const(BAND_LENGTH + BANDS)  # a fading count of edges
BAND_TIME_ON = const(BAND_EDGES + BANDS)  # a fading count of readings spent on
PULSE_LENGTH = const(BAND_TIME_ON + BANDS)  # for each pulse, as BAND_LENGTH
JUST_NOW = const(PULSE_LENGTH + PULSES)  # full freshness; set once
_UNTIL_FADE = const(JUST_NOW + 1)  # readings
RISE_SLOTS = const(_UNTIL_FADE + 1)

# The table of bands holds where each begins, and then where each ends.
BAND_BELOW_W = const(BANDS)

_LARGE_W = const(400)
_SMALLEST_W = const(30)


@micropython.viper
def age_rises(table: ptr32, minute: int) -> int:
    """Let one reading pass. `minute` is in readings."""
    for slot in range(RISE_FRESH, BAND_LENGTH):
        if table[slot]:
            table[slot] = table[slot] - 1
    if table[_UNTIL_FADE] == 0:
        table[_UNTIL_FADE] = minute
        for slot in range(BAND_EDGES, PULSE_LENGTH):
            table[slot] = table[slot] * (124 if slot < BAND_TIME_ON else 127) >> 7
    table[_UNTIL_FADE] = table[_UNTIL_FADE] - 1
    return 0


@micropython.bytecode
def open_rise(table: ptr32, watts: int) -> int:
    """List a rise, in place of the smallest."""
    hole = RISE_W
    for slot in range(RISE_W, RISE_W + RISES):
        if table[slot] <= table[hole]:
            hole = slot
    while hole > RISE_W:
        table[hole] = table[hole - 1]
        table[hole + (RISE_FRESH - RISE_W)] = table[hole + (RISE_FRESH - RISE_W - 1)]
        hole -= 1
    table[RISE_W] = watts
    table[RISE_FRESH] = table[JUST_NOW]
    return 0


@micropython.bytecode
def close_rise(table: ptr32, watts: int, inrush: int) -> int:
    """Match a fall with an open rise, and return that rise's freshness, or 0.

    A smaller fall within `inrush` readings of a rise is a motor settling: the result is then minus what is left.
    """
    best = 0
    lowest = 1000
    for slot in range(RISE_W, RISE_W + RISES):
        miss_w = table[slot] - watts
        cost = ((miss_w if miss_w > 0 else 0 - miss_w) << 6) // (20 + (table[slot] + watts) // 10)
        if table[slot] and cost < 64 and cost + (slot << 2) < lowest:
            lowest = cost + (slot << 2)
            best = slot
    left_w = table[RISE_W] - watts
    if best != RISE_W and left_w >= _SMALLEST_W and table[RISE_FRESH] + inrush >= table[JUST_NOW]:
        table[RISE_W] = left_w
        return 0 - left_w
    if best == 0:
        return 0
    table[best] = 0
    fresh = table[best + (RISE_FRESH - RISE_W)]
    if watts >= _LARGE_W:
        for slot in range(PULSE_W + PULSES - 1, PULSE_W, -1):
            table[slot] = table[slot - 1]
            table[slot + (PULSE_FRESH - PULSE_W)] = table[slot + (PULSE_FRESH - PULSE_W - 1)]
            table[slot + (PULSE_LENGTH - PULSE_W)] = table[slot + (PULSE_LENGTH - PULSE_W - 1)]
        table[PULSE_W] = watts
        table[PULSE_FRESH] = table[JUST_NOW]
        table[PULSE_LENGTH] = fresh
    return fresh


@micropython.bytecode
def mark_bands(table: ptr32, bands: ptr16, edge_w: int, fresh: int) -> int:
    """Note an edge in each band that holds it. `fresh` is that of the rise which a fall matched, or 0."""
    watts = edge_w if edge_w > 0 else 0 - edge_w
    for band in range(BANDS):
        if watts >= bands[band] and watts < bands[BAND_BELOW_W + band]:
            table[band + (BAND_ROSE if edge_w > 0 else BAND_FELL)] = table[JUST_NOW]
            table[BAND_EDGES + band] = table[BAND_EDGES + band] + 64
            if fresh:
                table[BAND_LENGTH + band] = fresh
                table[BAND_TIME_ON + band] = table[BAND_TIME_ON + band] + ((table[JUST_NOW] - fresh) << 3)
    return 0


@micropython.bytecode
def drop_rises(table: ptr32, load_w: int, growing_w: int) -> int:
    """Close rises until they add up to little more than the load: their falls were missed."""
    table[LOAD] = load_w
    room_w = load_w - growing_w if load_w > growing_w else 0
    most_w = room_w + _SMALLEST_W + (room_w >> 3)
    while True:
        total_w = 0
        for slot in range(RISE_W, RISE_W + RISES):
            if table[slot] > most_w:
                table[slot] = 0
            total_w += table[slot]
        table[OPEN_TOTAL] = total_w
        if total_w <= most_w:
            return 0
        best = 0
        lowest = total_w
        for slot in range(RISE_W, RISE_W + RISES):
            miss_w = table[slot] + room_w - total_w
            if miss_w < 0:
                miss_w = 0 - miss_w
            if table[slot] and miss_w <= lowest:
                lowest = miss_w
                best = slot
        table[best] = 0


@micropython.bytecode
def review_rises(table: ptr32, bands: ptr16) -> int:
    """Move the open rises to the front of their list, and sum them up by size and by band."""
    for slot in range(LARGE_TOTAL, RISE_W):
        table[slot] = 0
    hole = RISE_W
    for slot in range(RISE_W, RISE_W + RISES):
        watts = table[slot]
        fresh = table[slot + (RISE_FRESH - RISE_W)]
        table[slot] = 0
        table[slot + (RISE_FRESH - RISE_W)] = 0
        if watts:
            table[hole] = watts
            table[hole + (RISE_FRESH - RISE_W)] = fresh
            hole += 1
            if watts >= _LARGE_W:
                table[LARGE_TOTAL] = table[LARGE_TOTAL] + watts
            if watts > table[LARGEST_W]:
                table[LARGEST_W] = watts
                table[LARGEST_FRESH] = fresh
            for band in range(BANDS):
                if watts >= bands[band] and watts < bands[BAND_BELOW_W + band] and table[BAND_OPEN_W + band] == 0:
                    table[BAND_OPEN_W + band] = watts
                    table[BAND_OPEN_FRESH + band] = fresh
    return 0
