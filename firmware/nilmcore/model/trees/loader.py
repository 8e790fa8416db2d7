"""Checks the trees method's sections, and lays out its working tables. Needed only at start-up."""

import sys

from nilmcore.edges import new_detector, new_median
from nilmcore.limits import MOST_WATTS
from nilmcore.model.trees.beliefs import DOUBTS
from nilmcore.model.trees.forest import SPLITS
from nilmcore.model.trees.lookahead import AHEAD_SLOTS, EDGE_FIELDS, QUEUED_EDGES, RING_SLOTS, STRETCHES
from nilmcore.model.trees.presence import CREDIT, DAY, PRESENCE_FIELDS, QUANTILE, SPENT
from nilmcore.model.trees.rises import BANDS, JUST_NOW, RISE_SLOTS
from nilmcore.model.trees.step import MEDIAN_READINGS, MEMORY_SLOTS
from nilmcore.model.trees.tables import Forests, Trackers, Trees
from nilmcore.model.trees.trends import AVERAGES, BASE, BASE_BLOCK_LEFT, SPANS, TREND_SLOTS
from nilmcore.sections import require, take, take_offsets
from nilmcore.tables import zeros

if sys.implementation.name != "micropython":
    from array import array

    from nilmcore.model.hmm_tables import Hmm, Levels


MOST_LISTED = 256  # features, levels and super-states are numbered in a byte
MOST_UNIT_W = 8192
_MOST_UNLISTED_COST = 100
_MOST_SHIFT = 16
_DAY_S = 86400


def new_trees(sections: "dict[bytes, array[int]]", hmm: "Hmm", levels: "Levels", period_s: int, delay: int) -> Trees:
    count, level_count, states = levels.appliances, len(levels.watts), hmm.states
    trackers = new_trackers(sections, delay)
    unlisted = take(sections, b"JUMP", "B", 1)[0]
    units = take(sections, b"STEP", "H", level_count)
    trust = take(sections, b"TRST", "B", level_count * DOUBTS)
    require(max(level_count, states) <= MOST_LISTED and unlisted <= _MOST_UNLISTED_COST, "JUMP")
    require(max(units) <= MOST_UNIT_W and max(trust) <= 100, "STEP")
    every = zeros("H", max(level_count, states))
    for index in range(len(every)):
        every[index] = index
    members = zeros("B", states * count)  # the levels of each super-state
    for index in range(len(members)):
        bit = index * levels.digit_bits
        digit = levels.digits[bit >> 3] >> (bit & 7) & ((1 << levels.digit_bits) - 1)
        members[index] = levels.first[index % count] + digit
    presence, gains, quantiles = _presence(sections, count, level_count, period_s)
    return Trees(
        trackers,
        _forests(sections, 2 * level_count, len(trackers.features)),
        hmm,
        levels,
        members,
        unlisted,
        units,
        quantiles,
        trust,
        every,
        zeros("H", level_count),
        zeros("B", level_count),
        zeros("B", states),
        zeros("H", states),
        zeros("I", level_count),
        zeros("H", count),
        presence,
        gains,
        zeros("H", MEMORY_SLOTS),
        zeros("I", 1),
        zeros("H", count),
        zeros("B", count),
    )


def new_trackers(sections: "dict[bytes, array[int]]", delay: int) -> Trackers:
    blocks, shifts = take(sections, b"BLCK", "H", SPANS), take(sections, b"SHFT", "H", AVERAGES)
    minute, inrush, memory = take(sections, b"PACE", "H", 3)
    require(min(blocks) and max(shifts) <= _MOST_SHIFT and 0 < minute <= 60 and memory <= 1000 * minute, "PACE")
    trends, rises = zeros("I", TREND_SLOTS), zeros("I", RISE_SLOTS)
    # The usual base stands in until a night has passed, since a light may be on from the start.
    trends[BASE] = MOST_WATTS - take(sections, b"BASE", "H", 1)[0]
    trends[BASE_BLOCK_LEFT] = blocks[-1] // 2
    rises[JUST_NOW] = memory
    ahead, queue, ends = _look_ahead(sections, delay)
    pairs = take(sections, b"FEAT", "B")
    first = take_offsets(sections, b"FOFF", 3, len(pairs) // 2, 0)
    for group, slots in enumerate((TREND_SLOTS, RISE_SLOTS, len(ahead) if delay else 0)):
        require(all(pairs[index] < slots for index in range(2 * first[group], 2 * first[group + 1])), "FEAT")
    require(first[3] <= MOST_LISTED, "FEAT")
    return Trackers(
        new_median(MEDIAN_READINGS),
        trends,
        blocks,
        shifts,
        new_detector(),
        rises,
        take(sections, b"BAND", "H", 2 * BANDS),
        minute,
        inrush,
        pairs,
        first,
        zeros("H", first[3]),
        new_detector(),
        ahead,
        zeros("H", delay + 1),
        queue,
        ends,
    )


def _presence(
    sections: "dict[bytes, array[int]]", appliances: int, levels: int, period_s: int
) -> "tuple[array[int], array[int], array[int]]":
    table, gains = zeros("I", CREDIT + PRESENCE_FIELDS * appliances), zeros("H", levels)
    if b"SEEN" in sections:  # without it a day costs nothing, so no appliance is ever in doubt
        gains = take(sections, b"SEEN", "H", levels)
        table[DAY] = SPENT * _DAY_S // period_s
    quantiles = take(sections, b"QUAN", "B", appliances)[:]
    for appliance in range(appliances):
        table[appliance * PRESENCE_FIELDS + CREDIT] = table[DAY] * 3 // 2  # half a day to show itself
        table[appliance * PRESENCE_FIELDS + QUANTILE] = quantiles[appliance]
    return table, gains, quantiles


def _look_ahead(sections: "dict[bytes, array[int]]", delay: int) -> "tuple[array[int], array[int], array[int]]":
    if not delay:  # with these and one queued edge, the look-ahead passes readings straight through
        return zeros("I", RING_SLOTS), zeros("H", EDGE_FIELDS), zeros("H", 0)
    ends = take(sections, b"ENDS", "H", STRETCHES)
    require(max(ends) <= delay, "ENDS")
    return zeros("I", AHEAD_SLOTS), zeros("H", EDGE_FIELDS * QUEUED_EDGES), ends


def _forests(sections: "dict[bytes, array[int]]", forests: int, features: int) -> Forests:
    tested = take(sections, b"TEST", "B")
    count = len(tested) // SPLITS
    require(not tested or max(tested) < features, "TEST")
    return Forests(
        take_offsets(sections, b"TOFF", forests, count, 0),
        take(sections, b"BIAS", "H", forests),
        tested,
        take(sections, b"CUTS", "H", count * SPLITS),
        take(sections, b"LEAF", "B", count * (SPLITS + 1)),
    )
