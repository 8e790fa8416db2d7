"""Pairs each fall with the rise that it ends, and keeps the pulse a while to see what follows it.

One table holds both kinds of record: a rise is a pulse that has not stopped yet.
"""

import sys

from nilmcore.discovery.scales import TICKS, log2, since

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr16, ptr32

WATTS = const(0)  # 0 in a free record
START = const(1)
CLEAN = const(2)  # 1 if it stood clear of the noise
GUESS = const(3)  # a rise's likeliest slot, plus one
STOP = const(4)
ENERGY = const(5)  # watt-readings
AFTERMATH = const(6)  # the unrest of the mains soon after it
HEATING = const(7)  # 1 if `is_heating`
FIELDS = const(8)

RISES_END = const(12 * FIELDS)
PULSES_END = const(RISES_END + 24 * FIELDS)

MOST_WATT_S = const(400_000_000)  # 111 kWh in one pulse; the sum of two is still a small integer
LONGEST_S = const(86_400)
_NONE = const(-1)
_NO_MATCH = const(1 << 20)

_MOST_MISFIT = const(48)  # in sixteenths of the tolerance
_PAIR_COST = const(1024)  # four octaves: two things seldom stop at once

_HEATING_W = const(600)
_HEATING_S = const(240)
_HEATING_WAIT_S = const(3600)  # a dishwasher heats again within the hour, and a washing machine does not
_WAIT_S = const(900)
_AFTERMATH_S = const(900)
_TAPERING_W = const(2000)  # a run this strong and long may end by fading away, as a car's charge does
_TAPERING_S = const(5400)


@micropython.bytecode
def is_heating(watts: int, seconds: int) -> bool:
    """Many appliances have such a stage, so only what goes on around it can tell them apart."""
    return watts >= _HEATING_W and seconds >= _HEATING_S


@micropython.bytecode
def seconds_between(then: int, now: int, period_s: int) -> int:
    return min(since(then, now), LONGEST_S * TICKS // period_s) * period_s // TICKS


@micropython.bytecode
def open_rise(pulses: "ptr32", watts: int, time: int, clean: bool) -> None:
    """With no record free, the rise that is smallest for its age makes way."""
    chosen = 0
    least = _NO_MATCH
    for rise in range(0, RISES_END, FIELDS):
        worth = -_NO_MATCH
        if pulses[rise + WATTS]:
            worth = log2(pulses[rise + WATTS]) - log2(since(pulses[rise + START], time))
        if worth < least:
            chosen = rise
            least = worth
    pulses[chosen + WATTS] = watts
    pulses[chosen + START] = time
    pulses[chosen + CLEAN] = int(clean)
    pulses[chosen + GUESS] = 0


@micropython.bytecode
def _tolerance_w(watts: int) -> int:
    """How much a rise and its fall usually differ: motors and heaters draw less as they warm up."""
    return 10 + watts // 14


@micropython.bytecode
def _match_cost(rise_w: int, fall_w: int, age_s: int) -> int:
    """Minus the logarithm of the match's likelihood: sizes differ normally, and short pulses are the commonest."""
    misfit = abs(rise_w - fall_w) * 16 // _tolerance_w(max(rise_w, fall_w))
    return _NO_MATCH if misfit > _MOST_MISFIT else misfit * misfit * 3 // 4 + log2(age_s + 30)


@micropython.bytecode
def close_rises(pulses: "ptr32", fall_w: int, time: int, load_w: int, period_s: int) -> None:
    """End the rise, or the two rises, that this fall explains best. `load_w` is what is left above the base."""
    first = second = _NONE
    least = _NO_MATCH
    for rise in range(0, RISES_END, FIELDS):
        rise_w = pulses[rise + WATTS]
        if rise_w == 0:
            continue
        age_s = seconds_between(pulses[rise + START], time, period_s)
        cost = _match_cost(rise_w, fall_w, age_s)
        if cost < least:
            first, second, least = rise, _NONE, cost
        for later in range(0, RISES_END, FIELDS):
            later_w = pulses[later + WATTS]
            if min(rise_w, later_w) > _tolerance_w(fall_w) and _began_later(pulses, later, rise, time):
                cost = _match_cost(rise_w + later_w, fall_w, age_s) + _PAIR_COST
                if cost < least:
                    first, second, least = rise, later, cost
    if second != _NONE:
        _close(pulses, first, pulses[first + WATTS], time, period_s)
        _close(pulses, second, pulses[second + WATTS], time, period_s)
    elif first != _NONE:
        _close(pulses, first, (pulses[first + WATTS] + fall_w) >> 1, time, period_s)
    else:
        _close_in_part(pulses, fall_w, time, load_w, period_s)
    for rise in range(0, RISES_END, FIELDS):
        rise_w = pulses[rise + WATTS]
        if _cannot_be_on(rise_w, load_w):
            if rise_w >= _TAPERING_W and seconds_between(pulses[rise + START], time, period_s) >= _TAPERING_S:
                _close(pulses, rise, rise_w, time, period_s)
            pulses[rise + WATTS] = 0


@micropython.bytecode
def _began_later(pulses: "ptr32", rise: int, other: int, now: int) -> bool:
    return since(pulses[rise + START], now) < since(pulses[other + START], now)


@micropython.bytecode
def _cannot_be_on(rise_w: int, load_w: int) -> bool:
    return 3 * rise_w > 4 * load_w


@micropython.bytecode
def _close_in_part(pulses: "ptr32", fall_w: int, time: int, load_w: int, period_s: int) -> None:
    """A fall that fits no rise still ends as much as it can of the largest rise that no longer fits the load."""
    largest = _NONE
    largest_w = 0
    for rise in range(0, RISES_END, FIELDS):
        rise_w = pulses[rise + WATTS]
        if rise_w > largest_w and _cannot_be_on(rise_w, load_w) and 4 * min(rise_w, fall_w) > max(rise_w, fall_w):
            largest, largest_w = rise, rise_w
    if largest != _NONE:
        _close(pulses, largest, min(largest_w, fall_w), time, period_s)
        pulses[largest + WATTS] = max(0, largest_w - fall_w)
        pulses[largest + CLEAN] = 0  # what is left was never seen as a step


@micropython.bytecode
def _close(pulses: "ptr32", rise: int, watts: int, time: int, period_s: int) -> None:
    pulses[rise + WATTS] = 0
    ticks = since(pulses[rise + START], time)
    for pulse in range(RISES_END, PULSES_END, FIELDS):
        if pulses[pulse + WATTS] == 0:
            pulses[pulse + WATTS] = watts
            pulses[pulse + START] = pulses[rise + START]
            # A spike of one reading shows no level, so it could be anything.
            pulses[pulse + CLEAN] = pulses[rise + CLEAN] if 2 * ticks > 3 * TICKS else 0
            pulses[pulse + STOP] = time
            pulses[pulse + ENERGY] = ticks // TICKS * watts + ticks % TICKS * watts // TICKS
            pulses[pulse + AFTERMATH] = 0
            pulses[pulse + HEATING] = int(is_heating(watts, ticks * period_s // TICKS))
            return


@micropython.bytecode
def drop_old_rises(pulses: "ptr32", now: int, period_s: int) -> None:
    for rise in range(0, RISES_END, FIELDS):
        if pulses[rise + WATTS]:
            age_s = seconds_between(pulses[rise + START], now, period_s)
            if age_s + period_s > min(LONGEST_S, MOST_WATT_S // pulses[rise + WATTS]):
                pulses[rise + WATTS] = 0


@micropython.bytecode
def next_settled(pulses: "ptr32", now: int, unrest: int, period_s: int, hurry: bool) -> int:
    """The record of a pulse that has waited long enough, or -1. A crowded table cannot wait either."""
    chosen = _NONE
    soonest_s = LONGEST_S
    free = 0
    for pulse in range(RISES_END, PULSES_END, FIELDS):
        if pulses[pulse + WATTS] == 0:
            free += 1
            continue
        waited_s = seconds_between(pulses[pulse + STOP], now, period_s)
        if waited_s <= _AFTERMATH_S or pulses[pulse + AFTERMATH] == 0:
            pulses[pulse + AFTERMATH] = unrest
        left_s = (_HEATING_WAIT_S if pulses[pulse + HEATING] else _WAIT_S) - waited_s
        if left_s < soonest_s:
            chosen, soonest_s = pulse, left_s
    return chosen if hurry or soonest_s <= 0 or free < 4 else _NONE


@micropython.bytecode
def rest_after(pulses: "ptr32", pulse: "ptr32", now: int, period_s: int) -> int:
    """Seconds from the end of a settled pulse to the start of the next like one, which may still be running."""
    rest_s = LONGEST_S
    for other in range(0, PULSES_END, FIELDS):
        other_w = pulses[other + WATTS]
        same_kind = other < RISES_END or pulses[other + HEATING] == pulse[HEATING]
        alike = other_w != 0 and same_kind and abs(other_w - pulse[WATTS]) <= 2 * _tolerance_w(pulse[WATTS])
        if alike and since(pulses[other + START], now) < since(pulse[STOP], now):
            rest_s = min(rest_s, seconds_between(pulse[STOP], pulses[other + START], period_s))
    return rest_s


@micropython.viper
def share_load(pulses: ptr32, identities: ptr32, watts: ptr16, slots: int, load_w: int) -> int:
    """Set each slot's live `watts` from the open rises, as far as the load goes. Returns what is left."""
    for slot in range(slots):
        watts[slot] = 0
    for rise in range(0, RISES_END, FIELDS):
        slot = pulses[rise + GUESS] - 1
        if slot >= 0 and identities[slot] != 0:
            share_w = pulses[rise + WATTS]
            if share_w > load_w:
                share_w = load_w
            watts[slot] = watts[slot] + share_w
            load_w -= share_w
    return load_w


@micropython.viper
def claimed(pulses: ptr32, now: int, clock_mask: int, ticks: int) -> int:
    """The watt-readings that the open and the waiting pulses may yet be booked for."""
    total = 0
    for pulse in range(0, PULSES_END, FIELDS):
        watts = pulses[pulse + WATTS]
        if watts != 0 and pulse >= RISES_END:
            total += pulses[pulse + ENERGY]
        elif watts != 0:
            readings = ((now - pulses[pulse + START]) & clock_mask) // ticks
            total += (watts + (watts >> 3)) * readings  # the fall may prove a little larger than the rise
        if total > MOST_WATT_S:
            total = MOST_WATT_S
    return total
