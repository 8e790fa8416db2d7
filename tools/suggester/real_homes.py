"""Stretches of the recogniser's open recordings, with simulated loads added so that no home is learned by heart."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from micronilm.households.dice import Dice
from micronilm.households.household import DAY_MINUTES, Recorded
from micronilm.households.place import Region
from micronilm.training.recordings import Recording, means
from nilmcore.discovery.weights import KINDS
from tools.suggester.examples import Example, Loads, example
from tools.suggester.simulated_homes import simulated_loads

_STRETCHES = 160
_LENDERS = 40
_LENT_DAYS = 7
_MOST_EUROPEAN_DRYER_W = 4000


def real_examples(home: Recording, recorded: Recorded) -> Iterator[Example]:
    """A kind with no meter is NaN, except in a find that the other meters account for."""
    dice = Dice(seed := home.first_s)
    metered = {kind: watts for kind, watts in home.kinds_w.items() if kind in KINDS}
    table: Loads = {
        name: means(watts, 60 // home.slice_s) for name, watts in {"mains": home.mains_w, **metered}.items()
    }
    table = {name: np.nan_to_num(watts[np.isfinite(table["mains"])]) for name, watts in table.items()}
    region = Region.NORTH_AMERICA if np.max(table.get("dryer", 0)) > _MOST_EUROPEAN_DRYER_W else Region.BRITAIN
    lenders = [simulated_loads(seed + lender, region, _LENT_DAYS, 60, recorded) for lender in range(_LENDERS)]
    unmetered = np.array([kind not in home.kinds_w for kind in KINDS])
    for _ in range(_STRETCHES):
        minutes = min(dice.randint(4, 30) * DAY_MINUTES, len(table["mains"]))
        first, scale, lent_share = (
            dice.randint(0, len(table["mains"]) - minutes),
            dice.about(1, 0.08),
            dice.uniform(0, 0.35),
        )
        loads: Loads = {name: np.float32(scale) * watts[first : first + minutes] for name, watts in table.items()}
        for kind, watts in dice.choice(lenders).items():
            if dice.chance(lent_share):
                for name in kind, "mains":
                    loads[name] = loads.get(name, 0) + np.resize(watts, minutes)
        stretch = example(loads["mains"], loads, 60, region)
        unexplained = stretch.right.sum(axis=1) < 0.7 * stretch.booked
        yield replace(stretch, right=np.where(unexplained[:, None] & unmetered, np.nan, stretch.right))
