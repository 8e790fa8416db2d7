"""A run of an appliance is a list of steady stages. These are the shapes that most runs are made of."""

import math
from collections.abc import Callable

from micronilm.households.dice import Dice

Stages = list[tuple[float, float]]  # (minutes, watts)
Programme = Callable[[], Stages]  # gives another run of one appliance at each call

_MOST_RAMP_STAGES = 40


def minutes_of(stages: Stages) -> float:
    return sum(minutes for minutes, _ in stages)


def ramp(minutes: float, from_w: float, to_w: float) -> Stages:
    count = min(_MOST_RAMP_STAGES, math.ceil(2 * minutes))
    return [(minutes / count, from_w + (to_w - from_w) * (stage + 0.5) / count) for stage in range(count)]


def settling(minutes: float, watts: float, excess: float, settle_minutes: float, sag: float = 0) -> Stages:
    """Starts a share `excess` above `watts`, as a compressor does, and loses the share `sag` by the end."""
    stages, began = [], 0.0
    while began < minutes:
        length = min(minutes - began, 0.5 + began / 3)
        middle = began + length / 2
        stages.append((length, watts * (1 + excess * math.exp(-middle / settle_minutes) - sag * middle / minutes)))
        began += length
    return stages


def cycling(dice: Dice, minutes: float, on: tuple[float, float], off: tuple[float, float], jitter: float) -> Stages:
    """A thermostat: the stage `off`, then the stage `on`, again and again."""
    count = math.ceil(minutes / (on[0] + off[0]))
    return [(dice.about(length, jitter), watts) for _ in range(count) for length, watts in (off, on)]


def wobbling(dice: Dice, minutes: float, watts: float, share: float, every_minutes: float) -> Stages:
    count = math.ceil(minutes / every_minutes)
    return [(minutes / count, dice.about(watts, share)) for _ in range(count)]


def stretched(stages: Stages, pace: float, strength: float = 1) -> Stages:
    return [(minutes * pace, watts * strength) for minutes, watts in stages]
