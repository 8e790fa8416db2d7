"""What is always on beside a model's appliances: the mains' low over the last day, less their standby."""

import sys

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr32

# The table. The first three are set once.
STANDBY_W = const(0)
STRETCH = const(1)  # readings in about a minute
BLOCK = const(2)  # stretches in about eight hours
_SUM_W = const(3)
_READINGS = const(4)
_STRETCHES = const(5)
_LAST_MEAN_W = const(6)
LOWS_W = const(7)  # of the block that is filling, and of the three before it
ALWAYS_ON_SLOTS = const(LOWS_W + 4)


@micropython.bytecode
def track_always_on(table: ptr32, mains_w: int, left_w: int) -> int:
    """Take a reading, of which the appliances left `left_w`. Returns how much of that is always on."""
    table[_SUM_W] = table[_SUM_W] + mains_w
    table[_READINGS] = table[_READINGS] + 1
    if table[_READINGS] == table[STRETCH]:
        mean_w = table[_SUM_W] // table[STRETCH]
        held_w = mean_w if mean_w > table[_LAST_MEAN_W] else table[_LAST_MEAN_W]  # one dip must not set a low
        table[_LAST_MEAN_W] = mean_w
        table[_SUM_W] = 0
        table[_READINGS] = 0
        table[_STRETCHES] = table[_STRETCHES] + 1
        if table[_STRETCHES] == table[BLOCK]:
            table[_STRETCHES] = 0
            for slot in range(ALWAYS_ON_SLOTS - 1, LOWS_W, -1):
                table[slot] = table[slot - 1]
            table[LOWS_W] = held_w
        if held_w < table[LOWS_W]:
            table[LOWS_W] = held_w
    for slot in range(LOWS_W, ALWAYS_ON_SLOTS):
        if table[slot] < left_w + table[STANDBY_W]:
            left_w = table[slot] - table[STANDBY_W]
    return left_w if left_w > 0 else 0
