"""The sparse Viterbi recursion over super-states, in min-plus form, and the consumption estimate."""

import sys

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr8, ptr16, ptr32

NO_PATH = const(0xFFFF)


@micropython.viper
def best_arrival(
    before: ptr16,
    candidates: ptr16,
    emission: ptr8,
    first: int,
    last: int,
    into: ptr32,
    sources: ptr16,
    costs: ptr8,
) -> int:
    """The cheapest super-state among `candidates[first:last]`, or -1 if no path reaches any. Ties go to the first.

    `before` holds each super-state's path cost at the previous reading.
    """
    best = -1
    lowest = NO_PATH
    for entry in range(first, last):
        evidence = emission[entry]
        if evidence >= lowest:  # even a free path would not win
            continue
        state = candidates[entry]
        for edge in range(into[state], into[state + 1]):
            cost = before[sources[edge]] + costs[edge] + evidence
            if cost < lowest:
                lowest = cost
                best = state
    return best


@micropython.viper
def estimate(state: int, appliances: int, bits: int, digits: ptr8, first: ptr32, levels: ptr16, watts: ptr16) -> int:
    """Fill `watts` with each appliance's level in a super-state, and return their sum."""
    total_w = 0
    bit = state * appliances * bits
    for appliance in range(appliances):
        digit = (digits[bit >> 3] >> (bit & 7)) & ((1 << bits) - 1)
        watts[appliance] = levels[first[appliance] + digit]
        total_w += watts[appliance]
        bit += bits
    return total_w
