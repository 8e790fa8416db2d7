"""Kettles, microwaves, ovens and dishwashers, and the kitchen's other heaters, which look like them."""

from micronilm.households.dice import Floats
from micronilm.households.household import ANY_TIME, DINNER, MEALS, Household
from micronilm.households.place import Region
from micronilm.households.shapes import Programme, Stages, cycling, ramp, settling, stretched, wobbling

_KETTLE_W = {Region.BRITAIN: (2150, 3100), Region.CONTINENT: (1650, 2450), Region.NORTH_AMERICA: (1100, 1550)}
_WATT_MINUTES_TO_BOIL_A_LITRE = 6300


def kettle(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    low_w, high_w = _KETTLE_W[home.region]
    watts = rated.triangular(low_w, high_w, 0.92 * high_w)
    litres, jitter = rated.spread(0.5, 1.4), rated.uniform(0.12, 0.45)

    def boil() -> Stages:
        filled = dice.spread(0.08, 0.4) if dice.chance(0.12) else min(2, dice.about(litres, jitter))
        return [(filled * _WATT_MINUTES_TO_BOIL_A_LITRE / watts, dice.about(watts, 0.008))]

    per_day = rated.spread(2, 10) if home.region == Region.BRITAIN else rated.spread(0.7, 5)
    return home.uses(boil, home.moments(per_day, (6.8, 7.2, *ANY_TIME), 0.7))


def microwave(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    watts = rated.uniform(1150, 1850) if home.american else rated.uniform(1000, 1600)
    usual_minutes, droop, fan_w = rated.spread(0.8, 4.5), rated.uniform(0.01, 0.1), rated.spread(30, 110)

    def heat() -> Stages:
        stages: Stages = []
        for _ in range(dice.choice((1, 1, 1, 2, 2, 3))):
            minutes = min(20, max(0.2, dice.about(usual_minutes, 0.7)))
            if dice.chance(0.12):  # a lower setting pulses the magnetron
                duty = dice.uniform(0.3, 0.75)
                stages += cycling(dice, 2.5 * minutes, (0.45 * duty, watts), (0.45 * (1 - duty), fan_w), 0)
            else:
                stages += settling(minutes, watts * (1 - droop), droop, 2.5)
            stages.append((dice.spread(0.15, 5), 0))
        return stages

    starts = home.moments(rated.spread(0.6, 5), (*MEALS, 15, 21), 0.9)
    return home.uses(home.measured("microwave") or heat, starts, rated.sometimes(0.6, 1, 4))


def oven(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    watts = rated.uniform(2300, 4300) if home.american else rated.uniform(1750, 3000)
    preheat_w, fan_w = watts * (rated.uniform(1.1, 1.5) if rated.chance(0.3) else 1), rated.sometimes(0.8, 20, 80)
    cycle_minutes, preheat_minutes = rated.spread(1, 9), rated.uniform(6, 14)

    def bake() -> Stages:
        duty, minutes = dice.uniform(0.22, 0.55), dice.about(35, 0.6)
        on, off = (cycle_minutes * duty, watts + fan_w), (cycle_minutes * (1 - duty), fan_w)
        stages = [(dice.about(preheat_minutes, 0.2), preheat_w + fan_w), *cycling(dice, minutes, on, off, 0.17)]
        if dice.chance(0.4):  # the door is opened
            stages += [(dice.uniform(2, 5), watts + fan_w), *cycling(dice, minutes / 2, on, off, 0.17)]
        return [*stages, (dice.uniform(0, 15), fan_w)]

    return home.uses(bake, home.moments(rated.spread(0.15, 1.1), DINNER))


def dishwasher(home: Household) -> Floats:
    rated = home.ratings
    programme = (_american_dishwasher if home.american else _european_dishwasher)(home)
    if not home.american:
        programme = home.measured("dishwasher") or programme
    starts = home.moments(rated.spread(0.25, 1.4), (9, 13.5, 19.5, 20.5, 22, rated.choice((21, 25))), 1.2)
    return home.uses(programme, starts, rated.sometimes(0.4, 0.5, 3))


def _european_dishwasher(home: Household) -> Programme:
    """Heats the wash, and after cold rinses heats the last one. A household keeps to a programme or two."""
    rated = home.ratings
    pump_w = rated.spread(30, 140)
    heating_w = pump_w + (rated.uniform(1000, 2900) if rated.chance(0.15) else rated.uniform(1750, 2200))
    draining = [(1, rated.uniform(15, 45)), (rated.uniform(0.5, 2), 5)]

    def plan() -> Stages:
        stages = [*draining, (rated.spread(1.5, 22), pump_w), (rated.uniform(7, 24), heating_w)]
        for _ in range(rated.choice((0, 0, 0, 1, 1, 2))):
            stages += [(rated.spread(3, 20), pump_w), (rated.spread(1.5, 9), heating_w)]
        stages += [(rated.spread(5, 55), pump_w), *draining, (rated.uniform(3, 12), pump_w), *draining]
        stages += [(rated.uniform(1, 4), pump_w), (rated.uniform(8, 22), heating_w), (rated.spread(0.5, 6), pump_w)]
        if rated.chance(0.15):
            stages += cycling(rated, 10, (rated.spread(1, 5), heating_w - pump_w), (rated.spread(1, 5), 5), 0)
        return [*stages, *draining, (rated.uniform(5, 35), 4), draining[0]]

    return _keeping_to(home, plan(), plan())


def _american_dishwasher(home: Household) -> Programme:
    """Fills with hot water, so its heater is small; that also dries the load."""
    rated = home.ratings
    pump_w, heater_w = rated.spread(70, 400), rated.uniform(600, 1050)
    draining = [(rated.uniform(1, 2), pump_w * rated.uniform(0.3, 1)), (rated.uniform(1, 2), 10)]

    def plan() -> Stages:
        stages: Stages = []
        for heats in (*[0.25] * rated.randint(1, 2), 0.95, *[0.15] * rated.randint(1, 2), 0.9):
            long = heats > 0.5
            stages.append((rated.spread(1, 6), pump_w))
            if rated.chance(heats):
                stages.append((rated.uniform(7, 24) if long else rated.uniform(2, 7), pump_w + heater_w))
            stages += [(rated.spread(1, 25 if long else 5), pump_w), *draining]
        if rated.chance(0.7):
            stages.append((rated.uniform(6, 25), heater_w))
            stages += cycling(rated, rated.sometimes(0.5, 6, 22), (rated.spread(0.7, 4), heater_w), (1.5, 3), 0)
        return stages

    return _keeping_to(home, plan(), plan())


def _keeping_to(home: Household, usual: Stages, other: Stages) -> Programme:
    dice = home.dice

    def run() -> Stages:
        plan = stretched(usual if dice.chance(0.8) else other, dice.about(1, 0.04), dice.about(1, 0.01))
        return [
            (dice.about(minutes, 0.07), dice.about(watts, 0.12 if watts < 500 else 0.005)) for minutes, watts in plan
        ]

    return run


def hob(home: Household) -> Floats:
    """Rings that pulse to simmer, or induction that steps down."""
    rated, dice = home.ratings, home.dice
    meals, pulse_minutes = home.moments(rated.spread(0.4, 1.8), MEALS[:1] + DINNER), rated.sometimes(0.7, 0.2, 1.3)

    def ring(watts: float) -> Programme:
        def cook() -> Stages:
            stages = [(dice.sometimes(0.75, 1.5, 9), watts)]
            for _ in range(dice.randint(1, 3)):
                minutes, duty = dice.spread(2, 20), dice.uniform(0.15, 0.8)
                if pulse_minutes:
                    stages += cycling(
                        dice, minutes, (pulse_minutes * duty, watts), (pulse_minutes * (1 - duty), 0), 0.1
                    )
                else:
                    stages.append((minutes, watts * duty))
            return stages

        return cook

    first, second = (ring(rated.uniform(1000, 2500)) for _ in range(2))
    also = [start + dice.uniform(-10, 20) for start in meals if dice.chance(0.5)]
    return home.uses(first, meals) + home.uses(second, also)


def toaster(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    watts, minutes = rated.triangular(650, 1800, 850), rated.uniform(1.7, 3.8)
    return home.uses(lambda: [(dice.about(minutes, 0.18), watts)], home.moments(dice.spread(0.3, 2), (7.3, 7.6, 12.5)))


def coffee_maker(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    watts, filters = rated.uniform(750, 1500), rated.chance(0.55)
    brew_minutes, warm_minutes = rated.uniform(4, 11) if filters else rated.spread(0.5, 2), rated.sometimes(0.7, 8, 110)
    on, off = (rated.spread(0.08, 0.45), watts), (rated.spread(1, 5), 0)

    def brew() -> Stages:
        return [(dice.about(brew_minutes, 0.15), watts), *cycling(dice, dice.about(warm_minutes, 0.4), on, off, 0.2)]

    starts = home.moments(rated.spread(0.7, 3), (6.8, 7, 10, 14), 0.5)
    return home.uses(home.measured("coffee_maker") or brew, starts)


def small_cooker(home: Household) -> Floats:
    """An air fryer, a sandwich grill, a rice cooker or a slow cooker."""
    rated, dice = home.ratings, home.dice
    watts, cycle_minutes = rated.triangular(200, 1900, 1400), rated.spread(0.6, 5)

    def cook() -> Stages:
        if watts < 700:
            return ramp(dice.spread(20, 240), watts, 0.97 * watts)
        on, off = (0.5 * cycle_minutes, watts), (0.5 * cycle_minutes, 20)
        return [*wobbling(dice, dice.spread(3, 12), watts, 0.005, 2), *cycling(dice, dice.spread(2, 25), on, off, 0.2)]

    return home.uses(cook, home.moments(rated.spread(0.1, 1), MEALS))
