"""Stretches of the recogniser's open recordings, with simulated loads added so that no home is learned by heart."""

from collections.abc import Iterator
from dataclasses import replace
from zlib import crc32

import numpy as np

from micronilm.discovery.recogniser.kinds import KINDS
from micronilm.households.dice import Dice
from micronilm.households.household import DAY_MINUTES, Recorded
from tools.recogniser.open_data import RealHome
from tools.suggester.examples import Example, example
from tools.suggester.simulated_homes import simulated_loads, slowed

_STRETCHES = 160
_LENDERS = 40
_LENT_DAYS = 7


def real_examples(home: RealHome, recorded: Recorded) -> Iterator[Example]:
    """A kind with no meter is NaN, except in a find that the other meters account for."""
    dice = Dice(seed := crc32(home.name.encode()))
    table = slowed({"mains": home.mains_w, **home.kinds_w}, 60)
    lenders = [simulated_loads(seed + lender, home.region, _LENT_DAYS, 60, recorded) for lender in range(_LENDERS)]
    unmetered = np.array([kind not in home.kinds_w for kind in KINDS])
    for _ in range(_STRETCHES):
        minutes = min(dice.randint(4, 30) * DAY_MINUTES, len(table["mains"]))
        first, scale, lent_share = (
            dice.randint(0, len(table["mains"]) - minutes),
            dice.about(1, 0.08),
            dice.uniform(0, 0.35),
        )
        loads = {name: scale * watts[first : first + minutes] for name, watts in table.items()}
        for kind, watts in dice.choice(lenders).items():
            if dice.chance(lent_share):
                for name in kind, "mains":
                    loads[name] = loads.get(name, 0) + np.resize(watts, minutes)
        stretch = example(loads["mains"], loads, 60, home.region)
        unexplained = stretch.right.sum(axis=1) < 0.7 * stretch.booked
        yield replace(stretch, right=np.where(unexplained[:, None] & unmetered, np.nan, stretch.right))
