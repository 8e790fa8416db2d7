"""What a run of an appliance is, for the board, `serve` and the report alike.

A run begins when the appliance draws power, counts once it has used enough, and ends after a pause that is too long.
"""

import sys

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr32

# An appliance's fields in a table. First its rules, as a model stores them:
ON_W = const(0)  # with less it is not drawing
LEAST_WH = const(1)
PAUSE_S = const(2)  # the longest within a run
TELLS = const(3)  # whether its runs are sure enough to be events
RULE_FIELDS = const(4)
# Then its run, or the last one until another begins:
STAGE = const(4)
LENGTH_S = const(5)  # up to when it last drew
WH = const(6)
QUIET_S = const(7)  # since then
_SPARE_WS = const(8)
_DRAWING_S = const(9)
_HEATING_S = const(10)
_TUMBLING_S = const(11)
RUN_FIELDS = const(12)

IDLE = const(0)
BEGUN = const(1)  # it may yet prove a blip
RUNNING = const(2)

_LEAST_DRAWING_S = const(10)
# A machine that has heated its water may soak for as long as it has tumbled. A thermostat has only the one level.
_HEATING_W = const(1000)
_TUMBLING_W = const(500)
_HEATED_AFTER_S = const(120)
_LONGEST_SOAK_S = const(1200)


@micropython.bytecode
def follow_run(table: ptr32, at: int, watts: int, seconds: int) -> int:
    """Take `seconds` of the appliance whose fields begin `at`. Returns 1 if a run has started or finished."""
    stage = table[at + STAGE]
    if watts < table[at + ON_W]:
        if stage == IDLE:
            return 0
        quiet_s = table[at + QUIET_S] + seconds
        table[at + QUIET_S] = quiet_s
        has_heated = table[at + _HEATING_S] >= _HEATED_AFTER_S
        may_soak = has_heated and quiet_s <= table[at + _TUMBLING_S] and quiet_s <= _LONGEST_SOAK_S
        if quiet_s <= table[at + PAUSE_S] or may_soak:
            return 0
        table[at + STAGE] = IDLE
        return 1 if stage == RUNNING else 0
    if stage == IDLE:
        for field in range(LENGTH_S, RUN_FIELDS):
            table[at + field] = 0
        table[at + STAGE] = BEGUN
    table[at + LENGTH_S] = table[at + LENGTH_S] + table[at + QUIET_S] + seconds
    table[at + QUIET_S] = 0
    energy_ws = table[at + _SPARE_WS] + watts * seconds
    table[at + WH] = table[at + WH] + energy_ws // 3600
    table[at + _SPARE_WS] = energy_ws % 3600
    table[at + _DRAWING_S] = table[at + _DRAWING_S] + seconds
    if watts >= _HEATING_W:
        table[at + _HEATING_S] = table[at + _HEATING_S] + seconds
    elif watts < _TUMBLING_W:
        table[at + _TUMBLING_S] = table[at + _TUMBLING_S] + seconds
    if stage == RUNNING or table[at + WH] < table[at + LEAST_WH] or table[at + _DRAWING_S] < _LEAST_DRAWING_S:
        return 0
    table[at + STAGE] = RUNNING
    return 1
