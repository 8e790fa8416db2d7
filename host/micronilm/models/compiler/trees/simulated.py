"""Simulated loads to mix into a recording: strangers that are none of its appliances, and more runs of rare ones."""

from collections.abc import Callable

import numpy as np

from micronilm.households import background, car, heaters, kitchen, laundry, water
from micronilm.households.dice import Dice
from micronilm.households.dice import Floats as Simulated
from micronilm.households.household import Household
from micronilm.households.place import Region
from micronilm.models.compiler.trees.recording import Floats, Recording
from micronilm.table.units import DAY_S

_Load = Callable[[Household], Simulated]

_MOST_DAYS = 14
_STRANGERS: tuple[_Load, ...] = (
    *[background.stranger] * 4,
    background.iron,
    background.vacuum,
    background.hair_dryer,
    background.screen,
    kitchen.toaster,
    kitchen.coffee_maker,
    kitchen.small_cooker,
    kitchen.hob,
    kitchen.oven,
    heaters.space_heater,
    car.car_charger,
)
_BY_KIND: dict[str, _Load] = {
    "kettle": kitchen.kettle,
    "microwave": kitchen.microwave,
    "dishwasher": kitchen.dishwasher,
    "oven": kitchen.oven,
    "washing_machine": lambda home: laundry.washing_machine(home, laundry.wash_days(home)),
    "dryer": lambda home: laundry.dryer(home, laundry.wash_days(home)),
    "shower": water.shower,
    "car_charger": car.car_charger,
}
_LARGE_W = 500
_FEW_USES = 12  # days on which it ran
_TRIES = 6  # of which the one nearest in power is taken


def strangers(recording: Recording, count: int, random: np.random.Generator) -> Floats:
    """The sum of so many loads, of kinds that the recording's appliances are not.

    They stay for one fortnight of it, since a long recording has strangers of its own, and those teach better.
    """
    choices = [load for load in _STRANGERS if load.__name__ not in {label.kind for label in recording.labels}]
    home = _household(recording, random)
    loads_w = sum((choices[choice](home) for choice in random.integers(len(choices), size=count)), home.watts([]))
    watts, first = _laid_over(recording, loads_w), random.integers(max(1, len(recording) - home.rows))
    watts[:first] = watts[first + home.rows :] = 0
    return watts


def more_runs(recording: Recording, appliance: int, random: np.random.Generator) -> Floats | None:
    """For a large appliance that no plug measured and that was seldom seen: another of its kind, at its power."""
    label, watts = recording.labels[appliance], recording.parts_w[appliance]
    running = np.flatnonzero(watts > _LARGE_W)
    if label.origin.is_measured or label.kind not in _BY_KIND:
        return None
    if not 0 < len(np.unique(running * recording.period_s // DAY_S)) < _FEW_USES:
        return None
    full_w = _full_w(watts)
    tried = [_BY_KIND[label.kind](_household(recording, random)) for _ in range(_TRIES)]
    if not (tried := [runs_w for runs_w in tried if runs_w.max() > _LARGE_W]):
        return None
    nearest_w = min(tried, key=lambda runs_w: abs(np.log(_full_w(runs_w) / full_w)))
    return _laid_over(recording, (nearest_w - nearest_w.min()) * full_w / _full_w(nearest_w))


def _full_w(watts: Floats | Simulated) -> float:
    return float(np.percentile(watts[watts > _LARGE_W], 75))


def _household(recording: Recording, random: np.random.Generator) -> Household:
    ratings, dice = (Dice(int(seed)) for seed in random.integers(2**31, size=2))
    days = min(len(recording) * recording.period_s // DAY_S + 1, _MOST_DAYS)
    return Household(ratings, dice, ratings.choice(list(Region)), days, recording.period_s, {}, travels=False)


def _laid_over(recording: Recording, watts: Simulated) -> Floats:
    """From the recording's own time of day, repeated as needed."""
    return np.resize(
        np.roll(watts.astype(np.float32), -int(recording.minutes[0]) * 60 // recording.period_s), len(recording)
    )
