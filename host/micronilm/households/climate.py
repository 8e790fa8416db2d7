"""Fans and pumps that move air and heat, which could be taken for a heat pump or a fridge."""

import numpy as np

from micronilm.households import controls
from micronilm.households.dice import Floats
from micronilm.households.household import Household
from micronilm.households.shapes import settling, wobbling


def furnace(home: Household) -> Floats:
    """A gas furnace's fans and igniter, or a boiler's pump and burner."""
    rated, dice = home.ratings, home.dice
    demand = controls.thermostat(home, controls.heating_need(home))
    if home.american:
        lighting_up = [(0.5, inducer_w := rated.uniform(60, 160)), (0.4, inducer_w + rated.sometimes(0.7, 80, 450))]
        running_w, cycle_minutes = rated.spread(220, 850), rated.spread(12, 50)
        overrun = (rated.uniform(1, 3), running_w - inducer_w)
    else:
        running_w, cycle_minutes = rated.spread(50, 220), rated.spread(10, 200)
        lighting_up, overrun = [], (rated.spread(1, 15), running_w * rated.uniform(0.4, 0.8))
    wobble = rated.spread(0.005, 0.08)
    return home.watts(
        (start, [*lighting_up, *wobbling(dice, minutes, running_w, wobble, 3), overrun])
        for start, minutes in controls.calls(home, demand, cycle_minutes)
    )


def dehumidifier(home: Household) -> Floats:
    rated = home.ratings
    watts = rated.spread(280, 750) if home.american else rated.spread(170, 450)
    damp = (rated.uniform(0, 0.7) + 0.2 * home.dice.wander(24 * (home.days + 2), 40)).clip(0, 1)
    calls = controls.calls(home, controls.thermostat(home, damp), rated.spread(15, 240))
    return home.watts((start, [*settling(minutes, watts, -0.15, 5), (2, 45)]) for start, minutes in calls)


def ventilation(home: Household) -> Floats:
    """Or a circulating pump: steps up for some hours of each day."""
    rated = home.ratings
    hours = [(rated.uniform(5, 20), rated.spread(1, 16))]
    return np.asarray(rated.spread(20, 250) * controls.during(home, controls.daily(home, hours)))
