"""Examples from the simulator. A home takes long to draw, so each is seen in several ways, and lends to others."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from micronilm.discovery.recogniser.features import SLICE_S
from micronilm.households.dice import Dice, WideDice
from micronilm.households.homes import loads_of
from micronilm.households.household import DAY_MINUTES, Household, Recorded
from micronilm.households.place import Region
from micronilm.table.units import DAY_S
from nilmcore.discovery.weights import KINDS
from tools.suggester.examples import Example, Floats, Loads, example

_DAYS = (4, 7, 7, 10, 14, 14, 28)
_MIXED_DAYS = (5, 7, 10, 14, 21, 40)
_MIXTURES = 3
_LENDERS = 30  # of each region
_GOES_WITH = {"dryer": "washing_machine", "blower": "heat_pump"}
_CLUTTER = ("lighting", "screen", "stranger")  # real homes have more of it
_MOST_SHIFT_MINUTES = 90
_FLAT_FRIDGES = 0.1  # the simulator's all droop, and a real one need not


def simulated_loads(seed: int, region: Region, days: int, period_s: int, recorded: Recorded) -> Loads:
    loads: Loads = {}
    for kind, watts in loads_of(
        Household(WideDice(2 * seed), Dice(2 * seed + 1), region, days, period_s, recorded, travels=True)
    ):
        loads[kind] = loads.get(kind, 0) + watts.astype(np.float32)
    return loads


def simulated_examples(seeds: range, recorded: Recorded) -> Iterator[Example]:
    """Each home whole and in parts, as fast and slow meters see it, and then mixtures of the latest homes."""
    lenders: dict[Region, deque[Loads]] = {region: deque(maxlen=_LENDERS) for region in Region}
    for seed in seeds:
        dice = Dice(seed)
        region = dice.choice((*Region, Region.NORTH_AMERICA))
        loads = simulated_loads(seed, region, dice.choice(_DAYS), SLICE_S, recorded)
        lenders[region].append(slowed(loads, 60))
        yield _metered(lenders[region][-1], 60, region, dice)
        rows = int(dice.spread(1, 10) * DAY_S / SLICE_S)
        first_days = {name: watts[:rows] for name, watts in loads.items()}
        yield _metered(_some(first_days, dice, dice.uniform(0.1, 1.5)), SLICE_S, region, dice)
        period_s = dice.choice((30, 60, 60, 60, 60, 120, 300))
        yield _metered(slowed(_some(loads, dice, dice.uniform(0.3, 0.9)), period_s), period_s, region, dice)
        for _ in range(_MIXTURES):
            yield _metered(_mixed(lenders[region], dice), 60, region, dice)


def random_levels(seed: int) -> Example:
    """A mains in which nothing deserves a name."""
    dice = Dice(seed)
    period_s = dice.choice((SLICE_S, 60, 60))
    readings, usual = dice.randint(3, 16) * DAY_S // period_s, dice.spread(240, 10_000) / period_s
    levels_w = dice.arrays.uniform(0, dice.spread(500, 8000), int(2 * readings / usual) + 2)
    levels_w[::2] *= dice.chance(0.3)
    lengths = 1 + dice.arrays.exponential(usual, len(levels_w)).astype(int)
    mains_w = dice.spread(50, 500) + np.repeat(levels_w, lengths)[:readings]
    return example(mains_w.astype(np.float32), {}, period_s, dice.choice(list(Region)))


def slowed(loads: Loads, period_s: int) -> Loads:
    slices = period_s // SLICE_S
    return {name: watts.reshape(-1, slices) @ np.full(slices, 1 / slices, np.float32) for name, watts in loads.items()}


def _some(loads: Loads, dice: Dice, share: float) -> Loads:
    """A quieter home, or one circuit of it."""
    return {name: watts for name, watts in loads.items() if name == "standby" or dice.chance(share)}


def _mixed(lenders: Sequence[Loads], dice: Dice) -> Loads:
    """Each load from any of these homes, at about the same time of day. A short one is repeated."""
    minutes = DAY_MINUTES * dice.choice(_MIXED_DAYS)
    chosen: dict[str, tuple[Loads, int]] = {}
    loads: Loads = {}
    for name in sorted({name for lender in lenders for name in lender}):
        lender, shift = chosen.setdefault(
            _GOES_WITH.get(name, name), (dice.choice(lenders), dice.randrange(_MOST_SHIFT_MINUTES))
        )
        if name in lender:
            loads[name] = np.resize(lender[name], shift + minutes)[shift:]
    for name, watts in dice.choice(lenders).items():
        if name in _CLUTTER and dice.chance(0.4):
            loads[name] = loads.get(name, 0) + np.resize(watts, minutes)
    return loads


def _metered(loads: Loads, period_s: int, region: Region, dice: Dice) -> Example:
    """Each load a little resized, on a wandering voltage."""
    loads = {name: watts * dice.about(1, 0.06 if name in KINDS else 0.15) for name, watts in loads.items()}
    if "fridge" in loads and dice.chance(_FLAT_FRIDGES):
        running_w = loads["fridge"][loads["fridge"] >= loads["fridge"].mean()]
        loads["fridge"] = loads["fridge"].clip(max=np.quantile(running_w, 0.2))
    mains_w: Floats = np.sum(list(loads.values()), axis=0)
    knots = np.arange(0, len(mains_w), max(1, 60 // period_s))
    supply = 1 + dice.spread(0.002, 0.014) * dice.wander(len(knots), dice.spread(3, 150))
    mains_w *= np.interp(np.arange(len(mains_w)), knots, supply)
    mains_w += dice.spread(1, 8) * (SLICE_S / period_s) ** 0.5 * dice.arrays.standard_normal(len(mains_w), np.float32)
    return example(mains_w, loads, period_s, region)
