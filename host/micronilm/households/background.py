"""All the rest: what is always on, lights, screens, chores, and loads of no known kind."""

import numpy as np

from micronilm.households.dice import Floats
from micronilm.households.household import ANY_TIME, EVENING, WASHING, Household
from micronilm.households.shapes import Stages, cycling, ramp, settling, wobbling


def standby(home: Household) -> Floats:
    rated = home.ratings
    watts = rated.about(170, 0.7) if home.american else rated.about(95, 0.7)
    unrest = rated.spread(0.005, 0.1) * home.drift(rated.spread(100, 900)) + rated.spread(0.002, 0.04) * home.drift(6)
    return np.asarray(watts * np.exp(unrest))


def lighting(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    room_w = rated.spread(12, 140 if home.american else 110)  # from LEDs to halogens
    watts = home.watts([])
    for _ in range(rated.randint(3, 9)):
        watts += _lamp(home, rated.about(room_w, 0.7))
    if rated.chance(0.25):
        outside = [(60 * rated.uniform(4, 12), rated.spread(15, 150))]
        watts += home.uses(lambda: outside, home.timer(dice.uniform(17, 21)))
    return watts


def _lamp(home: Household, watts: float) -> Floats:
    rated, dice = home.ratings, home.dice
    minutes = rated.spread(4, 200)
    per_day = min(12, rated.spread(40, 400) / minutes + 0.3)
    return home.uses(lambda: [(min(900, dice.about(minutes, 0.85)), watts)], home.moments(per_day, EVENING, 1.3))


def screen(home: Household) -> Floats:
    """A television or a computer, whose power follows what it shows or does."""
    rated, dice = home.ratings, home.dice
    watts, minutes = rated.spread(25, 280), rated.spread(50, 400)
    wobble, every_minutes = rated.spread(0.01, 0.3), rated.spread(0.4, 6)

    def watch() -> Stages:
        parts = dice.randint(1, 3)
        length = min(900, dice.about(minutes, 0.6)) / parts
        levels_w = [dice.about(watts, wobble) for _ in range(parts)]
        return [stage for level_w in levels_w for stage in wobbling(dice, length, level_w, wobble, every_minutes)]

    starts = home.moments(rated.spread(0.5, 2.5), rated.choice((EVENING, ANY_TIME)), 1.3)
    return home.uses(home.measured("screen") or watch, starts)


def bustle(home: Household) -> Floats:
    """The many small things that are on while people are up, too many to tell apart."""
    rated, dice = home.ratings, home.dice
    watts, minutes = rated.spread(15, 110), rated.spread(30, 200)
    total_w = home.watts([])
    for _ in range(rated.randint(2, 5)):
        starts = home.moments(rated.uniform(1.5, 4), rated.choice((EVENING, ANY_TIME)), 1.2)
        total_w += home.uses(lambda: [(dice.about(minutes, 0.6), dice.about(watts, 0.6))], starts)
    return np.asarray(total_w * np.exp(rated.spread(0.03, 0.3) * home.drift(rated.spread(4, 60))))


def vacuum(home: Household) -> Floats:
    """Or a lawn mower."""
    rated, dice = home.ratings, home.dice
    watts = rated.uniform(600, 1450 if home.american else 2100)

    def clean() -> Stages:
        rooms = (wobbling(dice, dice.spread(1, 10), watts, 0.04, 0.3) for _ in range(dice.randint(1, 5)))
        return [stage for room in rooms for stage in (*room, (dice.spread(0.3, 6), 0))]

    return home.uses(clean, home.moments(rated.spread(0.1, 0.6), ANY_TIME))


def iron(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    watts = rated.uniform(1000, 1500 if home.american else 2600)
    on, off = (rated.spread(0.15, 0.6), watts), (rated.spread(0.4, 1.6), 0)
    starts = home.moments(rated.spread(0.08, 0.5), ANY_TIME)
    return home.uses(
        lambda: [(dice.uniform(0.7, 1.6), watts), *cycling(dice, dice.spread(6, 70), on, off, 0.4)], starts
    )


def hair_dryer(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    watts = rated.uniform(1000, 1800 if home.american else 2100)

    def blow() -> Stages:
        bursts = [(dice.spread(0.5, 5), watts * dice.choice((1, 1, 0.55))) for _ in range(dice.randint(1, 3))]
        return [stage for burst in bursts for stage in (burst, (dice.spread(0.1, 1.5), 0))]

    return home.uses(blow, home.moments(rated.spread(0.2, 1.3), WASHING, 0.6))


def small_thermostat(home: Household) -> Floats:
    """An aquarium's heater, a water cooler or a boiling-water tap: as regular as a fridge, but flat or brief."""
    rated, dice = home.ratings, home.dice
    watts = rated.spread(25, 1500)
    on_minutes = rated.spread(0.3, 7) * min(1, 400 / watts)
    off_minutes, jitter = on_minutes * rated.spread(1, 6) * max(1, watts / 150), rated.spread(0.03, 0.4)
    return home.endlessly(lambda: cycling(dice, 60, (on_minutes, watts), (off_minutes, 0), jitter))


def stranger(home: Household) -> Floats:
    """An appliance of any size and shape, since every home has something that no list foresees."""
    rated, dice = home.ratings, home.dice
    watts = rated.spread(30, 3500)
    minutes = rated.spread(1, min(400, 120_000 / watts))
    shape, jitter, duty = rated.randrange(5), rated.spread(0.1, 1), rated.uniform(0.2, 0.8)
    cycle_minutes = minutes / rated.spread(2, 20) + 0.3

    def run() -> Stages:
        length = min(900, dice.about(minutes, jitter))
        if shape == 0:
            return cycling(dice, length, (cycle_minutes * duty, watts), (cycle_minutes * (1 - duty), 0), 0.3)
        if shape == 1:
            return wobbling(dice, length, watts / 1.5, duty / 2, cycle_minutes)
        if shape == 2:
            return ramp(length, watts, watts * duty)
        return settling(length, dice.about(watts, 0.1 * (shape == 3)), 0.02, 2)

    return home.uses(run, home.moments(rated.spread(0.1, min(5, 2 + 200 / watts)), ANY_TIME, 2.5))


def random_levels(home: Household) -> Floats:
    """No appliance at all: steady levels that never repeat."""
    rated, dice = home.ratings, home.dice
    most_w, minutes, rests = rated.spread(100, 4000), rated.spread(3, 150), rated.sometimes(0.5, 0.5, 4)
    return home.endlessly(
        lambda: [(dice.expovariate(1 / minutes), dice.uniform(0, most_w)), (rests * dice.expovariate(1 / minutes), 0)]
    )


def noise(home: Household) -> Floats:
    """A mains with no appliance in it: random levels, hiss, drift, or some of each."""
    rated, dice = home.ratings, home.dice
    watts = rated.spread(30, 5000) + rated.chance(0.55) * random_levels(home)
    hiss = dice.arrays.standard_t(rated.choice((3, 30)), home.rows)
    watts += rated.sometimes(0.6, 3, 800) * hiss + rated.sometimes(0.4, 10, 900) * home.drift(rated.spread(2, 300))
    span_w = rated.sometimes(0.2, 300, 4000)
    if span_w:
        watts += np.abs(np.cumsum(hiss * rated.spread(3, 150)) % (2 * span_w) - span_w)
    return np.asarray(np.abs(watts))
