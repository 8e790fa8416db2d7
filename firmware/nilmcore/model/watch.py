"""Notices that the home has changed: days on which an appliance is hardly booked, or `other` takes far more.

The parts are the appliances and then `other`. An odd day adds to a part's score, and an ordinary one takes from it.
"""

import sys

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr16, ptr32

DAY_S = const(86400)
MOST_WS = const(800_000_000)  # a day's count stops here, at a mean of 9 kW

# The model's limits: a day with less `other` than the first finds nobody at home. Then, for each part:
LIVED_IN_WS = const(0)
LIMIT_WS = const(1)  # a day is odd below this, or for `other` above it
WEIGHT = const(2)  # what an odd day adds
LIMIT_FIELDS = const(2)

# The table: the seconds of readings in this day. Then, for each part:
_SECONDS = const(0)
_TODAY_WS = const(1)
SCORE = const(2)
DAYS = const(3)  # since the first odd one began
WATCH_FIELDS = const(3)

CHANGED = const(100)  # the score from which the change is told
UNATTENDED = const(50)  # an appliance of this weight runs by itself, so it is missed in an empty home too
_SETTLED = const(180)  # a change that is told has this score, so that one ordinary day does not take it back
_APPLIANCE_RELIEF = const(50)
_OTHER_RELIEF = const(8)  # small, since a car may be charged only twice a week


@micropython.bytecode
def watch_parts(table: ptr32, limits: ptr32, watts: ptr16, appliances: int, other_w: int, seconds: int) -> int:
    """Take the parts of a reading that stands for `seconds`, an hour at most. Returns 1 if it ends a day."""
    other = appliances * WATCH_FIELDS
    for part in range(appliances + 1):
        slot = part * WATCH_FIELDS + _TODAY_WS
        if table[slot] < MOST_WS:
            table[slot] = table[slot] + (watts[part] if part < appliances else other_w) * seconds
    table[_SECONDS] = table[_SECONDS] + seconds
    if table[_SECONDS] < DAY_S:
        return 0
    table[_SECONDS] = table[_SECONDS] - DAY_S
    is_empty = table[other + _TODAY_WS] < limits[LIVED_IN_WS]
    for part in range(appliances + 1):
        slot = part * WATCH_FIELDS
        score = table[slot + SCORE]
        weight = limits[part * LIMIT_FIELDS + WEIGHT]
        short_ws = limits[part * LIMIT_FIELDS + LIMIT_WS] - table[slot + _TODAY_WS]
        if part == appliances:
            score += weight if short_ws < 0 else 0 - _OTHER_RELIEF
        elif short_ws <= 0:
            score -= _APPLIANCE_RELIEF
        elif weight >= UNATTENDED or not is_empty:
            score += weight
        if score >= CHANGED and score > table[slot + SCORE]:
            score = _SETTLED
        table[slot + SCORE] = score if score > 0 else 0
        table[slot + DAYS] = table[slot + DAYS] + 1 if score > 0 else 0
        table[slot + _TODAY_WS] = 0
    return 1
