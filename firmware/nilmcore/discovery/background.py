"""What the house does apart from its pulses: the load that is always on, and how restless the mains is."""

import sys

from nilmcore.discovery.scales import log2

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr32

_HOURS = const(24)
_CALM_W = const(4)  # changes below this are all alike
_UNREST_MINUTES = const(24)
_CLEARANCE = const(16)  # times the usual change; noise reaches about ten

BASE = const(0)  # the lowest level of the last day
UNREST = const(1)  # the moving mean of the logarithm of the change in a minute; a few steps hardly move it
_MINUTES = const(2)
_MINUTE_AGO = const(3)
_STARTED = const(4)
_LOWEST = const(5)  # one for each hour, the newest first
BACKGROUND_FIELDS = const(_LOWEST + _HOURS)


@micropython.viper
def track_base(background: ptr32, watts: int) -> int:
    """Take a smoothed reading. Returns the base load."""
    if background[_STARTED] == 0:
        background[_STARTED] = 1
        background[BASE] = watts
        background[_MINUTE_AGO] = watts
        for hour in range(_LOWEST, BACKGROUND_FIELDS):
            background[hour] = watts
    if watts < background[_LOWEST]:
        background[_LOWEST] = watts
    if watts < background[BASE]:
        background[BASE] = watts
    return background[BASE]


@micropython.bytecode
def pass_minute(background: "ptr32", watts: int) -> None:
    change = log2(abs(watts - background[_MINUTE_AGO]) + _CALM_W)
    background[_MINUTE_AGO] = watts
    minutes = background[_MINUTES] = min(background[_MINUTES] + 1, _UNREST_MINUTES)
    background[UNREST] += (change - background[UNREST] + (minutes >> 1)) // minutes


@micropython.bytecode
def stands_clear(background: "ptr32", step_w: int) -> bool:
    """Whether a step is too large to be noise."""
    allowed_unrest = log2(step_w + _CLEARANCE * _CALM_W) - log2(_CLEARANCE)
    return background[UNREST] <= allowed_unrest


@micropython.bytecode
def pass_hour(background: "ptr32", watts: int) -> None:
    background[BASE] = watts
    for hour in range(BACKGROUND_FIELDS - 1, _LOWEST, -1):
        background[hour] = background[hour - 1]
        background[BASE] = min(background[BASE], background[hour])
    background[_LOWEST] = watts
