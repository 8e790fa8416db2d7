"""Which appliances a home has, and the table that its meters would give."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from micronilm.households import background, car, climate, cold, heat_pumps, heaters, kitchen, laundry, leisure, water
from micronilm.households.dice import Dice, Floats
from micronilm.households.household import Household, Recorded
from micronilm.households.place import Region

_START_S = 1_767_571_200  # a Monday, at midnight UTC
_NOISE_W = 6  # in one second
_FAMILY = 394  # the seed of a home that uses all five appliances often

Load = tuple[str, Floats]

# For each appliance, the share of homes that have one: in Britain, on the Continent and in North America. The large
# ones are commoner here than they are in life, as they are among people who meter their homes.
_OWNED: tuple[tuple[Callable[[Household], Floats], tuple[float, float, float]], ...] = (
    (cold.fridge, (0.97, 0.97, 0.97)),
    (cold.fridge, (0.45, 0.45, 0.3)),
    (cold.fridge, (0.12, 0.1, 0.04)),
    (kitchen.kettle, (0.95, 0.65, 0.15)),
    (kitchen.microwave, (0.85, 0.65, 0.92)),
    (kitchen.dishwasher, (0.65, 0.75, 0.75)),
    (kitchen.oven, (0.7, 0.8, 0.55)),
    (kitchen.hob, (0.4, 0.7, 0.5)),
    (kitchen.toaster, (0.75, 0.5, 0.55)),
    (kitchen.coffee_maker, (0.25, 0.65, 0.55)),
    (kitchen.small_cooker, (0.35, 0.35, 0.45)),
    (water.shower, (0.4, 0.02, 0)),
    (water.water_heater, (0.15, 0.5, 0.28)),
    (water.well_pump, (0.08, 0.1, 0.2)),
    (leisure.pool_pump, (0.02, 0.05, 0.1)),
    (leisure.hot_tub, (0.02, 0.02, 0.03)),
    (leisure.sauna, (0.01, 0.05, 0.01)),
    (leisure.workshop, (0.04, 0.05, 0.04)),
    (heaters.space_heater, (0.25, 0.3, 0.22)),
    (heaters.space_heater, (0.06, 0.12, 0.05)),
    (climate.ventilation, (0.1, 0.2, 0.15)),
    (climate.dehumidifier, (0.08, 0.05, 0.1)),
    (car.car_charger, (0.16, 0.14, 0.25)),
    (background.standby, (1, 1, 1)),
    (background.lighting, (1, 1, 1)),
    (background.bustle, (0.5, 0.5, 0.6)),
    (background.screen, (0.95, 0.95, 0.95)),
    (background.screen, (0.6, 0.6, 0.7)),
    (background.screen, (0.3, 0.3, 0.4)),
    (background.vacuum, (0.8, 0.8, 0.7)),
    (background.iron, (0.6, 0.5, 0.3)),
    (background.hair_dryer, (0.5, 0.5, 0.5)),
    (background.small_thermostat, (0.15, 0.15, 0.2)),
    (background.stranger, (0.8, 0.8, 0.8)),
    (background.stranger, (0.6, 0.6, 0.6)),
    (background.stranger, (0.4, 0.4, 0.4)),
    (background.random_levels, (0.04, 0.04, 0.04)),
)
_WASHING_MACHINES = (0.95, 0.95, 0.88)
_DRYERS = (0.45, 0.4, 0.9)  # among homes with a washing machine
_HEAT_PUMPS = (0.14, 0.42, 0.72)
_ELECTRIC_HEATING = (0.15, 0.45, 0.3)  # among homes with no heat pump
_FURNACES = (0.75, 0.7, 0.55)  # among those with neither, and any in North America
_KINDS = {"space_heater": "heater"}
_SECOND_HEAT_PUMPS = 0.15


def loads_of(home: Household) -> Iterator[Load]:
    """Each appliance of a home that is drawn at random, with its kind. A kind may come more than once."""
    rated, region = home.ratings, list(Region).index(home.region)
    for appliance, shares in _OWNED:
        if rated.chance(shares[region]):
            yield _KINDS.get(appliance.__name__, appliance.__name__), appliance(home)
    if rated.chance(_WASHING_MACHINES[region]):
        washes = laundry.wash_days(home)
        yield "washing_machine", laundry.washing_machine(home, washes)
        if rated.chance(_DRYERS[region]):
            yield "dryer", laundry.dryer(home, washes)
    if has_heat_pump := rated.chance(_HEAT_PUMPS[region]):
        for _ in range(1 + rated.chance(_SECOND_HEAT_PUMPS * (1 if home.american else 0.3))):
            yield from zip(("heat_pump", "blower"), heat_pumps.heat_pump(home), strict=True)
    if not has_heat_pump and rated.chance(_ELECTRIC_HEATING[region]):
        yield "heater", heaters.electric_heating(home)
    elif (home.american or not has_heat_pump) and rated.chance(_FURNACES[region]):
        yield "furnace", climate.furnace(home)


def random_home(
    seed: int, days: int = 14, period_s: int = 60, region: Region | None = None, recorded: Recorded | None = None
) -> pd.DataFrame:
    """Any home, with a column for every kind of load in it. Some of its appliances may be `recorded` ones."""
    ratings, dice = Dice(2 * seed), Dice(2 * seed + 1)
    home = Household(
        ratings, dice, region or ratings.choice(list(Region)), days, period_s, recorded or {}, travels=True
    )
    return _metered(home, period_s, loads_of(home), ())


def simulate_home(days: int = 14, period_s: int = 6, seed: int = 0) -> pd.DataFrame:
    """Always the same British home: a fridge and four other metered appliances, among unmetered loads and noise."""
    home = Household(Dice(_FAMILY), Dice(seed), Region.BRITAIN, days, period_s, {}, travels=False)

    def metered() -> Iterator[Load]:
        yield "fridge", cold.fridge(home)
        yield "dishwasher", kitchen.dishwasher(home)
        yield "washing_machine", laundry.washing_machine(home, laundry.wash_days(home))
        yield "kettle", kitchen.kettle(home)
        yield "microwave", kitchen.microwave(home)

    others = (
        background.standby,
        background.lighting,
        background.screen,
        background.vacuum,
        kitchen.toaster,
        kitchen.oven,
    )
    return _metered(home, period_s, metered(), (appliance(home) for appliance in others))


def _metered(home: Household, period_s: int, metered: Iterable[Load], unmetered: Iterable[Floats]) -> pd.DataFrame:
    supply = 1 + 0.01 * home.drift(180) + 0.003 * home.drift(4)  # power follows the square of the voltage
    columns: dict[str, Floats] = {}
    for kind, watts in metered:
        columns[kind] = columns.get(kind, 0) + watts * supply
    noise_w = home.dice.arrays.normal(0, _NOISE_W / period_s**0.5, home.rows)
    mains_w = (sum(columns.values()) + supply * sum(unmetered) + noise_w).clip(min=0)
    whole = {name: watts.round().astype(np.int32) for name, watts in {"mains": mains_w, **columns}.items()}
    return pd.DataFrame({"time": _START_S + period_s * np.arange(home.rows), **whole})
