"""From the forests' scores to costs of super-states, and from path costs to an answer for each appliance.

A level is one state of one appliance. Costs are eighths of a bit.
"""

import sys

from nilmcore.model.trees.forest import ZERO

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr8, ptr16, ptr32

DOUBTS = const(8)  # classes of doubt in a chosen level, each half the one before
UNSEEN_COST = const(16)  # of a combination of levels that the model does not list
_HOPELESS = const(120)
_OVERSPEND_COST = const(32)


@micropython.viper
def weigh_levels(scores: ptr16, appliances: int, first: ptr32, unseen: int, evidence: ptr8, beliefs: ptr32) -> int:
    """A level's score is its log-odds, in 64ths of a bit, against all lower levels. Returns the least total cost.

    `beliefs` starts from this evidence alone, discounted by `unseen`, to stand for the unlisted super-states.
    """
    least_total = 0
    for appliance in range(appliances):
        off = first[appliance]
        level = first[appliance + 1]
        passed = 0  # the cost of being none of the higher levels
        least = _HOPELESS
        while level > off:
            level -= 1
            cost = passed
            if level > off:
                odds = (scores[level] - ZERO) >> 3
                near = 32 - (odds if odds > 0 else 0 - odds)
                bend = near * near >> 7 if near > 0 else 0  # log2(1 + 2^-|odds|), to within a sixteenth of a bit
                cost += bend if odds > 0 else bend - odds
                passed += bend + odds if odds > 0 else bend
            if cost > _HOPELESS:
                cost = _HOPELESS
            if cost < least:
                least = cost
            evidence[level] = cost
            cost += unseen
            beliefs[level] = (16 - (cost & 7)) << 16 >> (cost >> 3)
        least_total += least
    return least_total


@micropython.viper
def weigh_super_states(
    evidence: ptr8,
    least_total: int,
    members: ptr8,
    states: int,
    appliances: int,
    levels_w: ptr16,
    mains_w: int,
    emission: ptr8,
) -> int:
    """Each super-state's evidence, plus a fine if it draws far more than the mains. Returns the lowest."""
    lowest = _HOPELESS
    member = 0
    for state in range(states):
        cost = 0 - least_total
        drawn_w = 0
        last = member + appliances
        while member < last:
            level = members[member]
            cost += evidence[level]
            drawn_w += levels_w[level]
            member += 1
        if drawn_w > mains_w + (mains_w >> 1):
            cost += _OVERSPEND_COST
        if cost > _HOPELESS:
            cost = _HOPELESS
        if cost < lowest:
            lowest = cost
        emission[state] = cost
    return lowest


@micropython.viper
def add_paths(
    paths: ptr8, best: int, members: ptr8, states: int, appliances: int, beliefs: ptr32, carried: ptr16
) -> int:
    """Add each path's probability to the levels that it ends in, and keep its cost for the next decision."""
    for state in range(states):
        cost = paths[state]
        carried[state] = cost - paths[best]
        if cost < _HOPELESS:
            weight = (16 - (cost & 7)) << 16 >> (cost >> 3)
            member = state * appliances
            last = member + appliances
            while member < last:
                level = members[member]
                beliefs[level] = beliefs[level] + weight
                member += 1
    return 0


@micropython.bytecode
def choose_levels(
    beliefs: ptr32, appliances: int, first: ptr32, quantiles: ptr8, trust: ptr8, chosen: ptr16, confidence: ptr8
) -> int:
    """Pick the level at each appliance's quantile (in 256ths), and name its forest in `chosen`."""
    for appliance in range(appliances):
        level = first[appliance]
        total = 0
        for other in range(level, first[appliance + 1]):
            total += beliefs[other]
        left = (total >> 8) * quantiles[appliance] - beliefs[level]
        while left > 0:
            level += 1
            left -= beliefs[level]
        chosen[appliance] = first[appliances] + level
        doubted = total - beliefs[level]
        sureness = 0
        while sureness < DOUBTS - 1 and doubted << 1 < total:
            doubted <<= 1
            sureness += 1
        confidence[appliance] = trust[level * DOUBTS + sureness]
    return 0


@micropython.bytecode
def correct_levels(
    scores: ptr16,
    chosen: ptr16,
    levels: int,
    levels_w: ptr16,
    units: ptr16,
    appliances: int,
    mains_w: int,
    watts: ptr16,
) -> int:
    """Each chosen level, corrected by its forest's score, and kept within the mains."""
    for appliance in range(appliances):
        level = chosen[appliance] - levels
        part_w = levels_w[level] + ((scores[appliance] - ZERO) * units[level] >> 6)
        watts[appliance] = 0 if part_w < 0 else mains_w if part_w > mains_w else part_w
    return 0
