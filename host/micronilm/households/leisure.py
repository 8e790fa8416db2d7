"""Large loads of no kind that is named. They must not be taken for a car, a tank or heating."""

from micronilm.households import controls
from micronilm.households.dice import Floats
from micronilm.households.household import ANY_TIME, Household
from micronilm.households.shapes import Stages, cycling, minutes_of, ramp, settling, wobbling


def pool_pump(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    speeds = [(60 * rated.spread(1.5, 8), rated.spread(250, 2200)) for _ in range(rated.choice((1, 1, 2)))]
    run = [stage for minutes, watts in speeds for stage in settling(minutes, watts, 0.04, 10)]
    return home.uses(lambda: run, (start for start, _ in controls.daily(home, [(dice.uniform(0, 24), 0)])))


def hot_tub(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    pump_w, heater_w = rated.spread(120, 450), rated.uniform(1400, 5500 if home.american else 3000)
    heat_minutes, rest_minutes = rated.spread(8, 35), rated.spread(70, 300)

    def cycle() -> Stages:
        stages = [(2, pump_w), (dice.about(heat_minutes, 0.3), pump_w + heater_w), (dice.spread(1, 60), pump_w)]
        return [*stages, (max(10, dice.about(rest_minutes, 0.25) - minutes_of(stages)), 0)]

    return home.endlessly(cycle)


def sauna(home: Household) -> Floats:
    """Or a kiln."""
    rated, dice = home.ratings, home.dice
    watts, cycle_minutes, minutes = rated.spread(3500, 10_000), rated.spread(2, 20), rated.spread(40, 300)
    on, off = (0.55 * cycle_minutes, watts), (0.45 * cycle_minutes, 0)
    return home.uses(
        lambda: [(dice.uniform(25, 60), watts), *cycling(dice, dice.about(minutes, 0.4), on, off, 0.2)],
        home.moments(rated.spread(0.1, 0.6), (11, 17, 19, 20)),
    )


def workshop(home: Household) -> Floats:
    """Machines, a farm's plant or a rack of computers: large, long and of any shape."""
    rated, dice = home.ratings, home.dice
    watts, minutes = rated.spread(600, 7000), rated.spread(30, 600)
    wobble, every_minutes, slope = rated.spread(0.04, 0.6), rated.spread(1, 40), rated.sometimes(0.25, 0.3, 2)

    def work() -> Stages:
        length, level_w = min(1200, dice.about(minutes, 0.5)), dice.about(watts, 0.25)
        return (
            ramp(length, level_w, slope * level_w) if slope else wobbling(dice, length, level_w, wobble, every_minutes)
        )

    return home.uses(work, home.moments(rated.spread(0.2, 2), ANY_TIME, 2))
