"""Electric showers and water heaters, and the pumps that move water."""

from micronilm.households.dice import Floats
from micronilm.households.household import ANY_TIME, WASHING, Household, Region, Run
from micronilm.households.shapes import Stages, cycling, minutes_of, ramp, settling


def shower(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    watts, minutes = rated.uniform(6800, 10_600), rated.spread(4, 11)

    def wash() -> Stages:
        setting_w = dice.about(watts, 0.012) * (0.55 if dice.chance(0.06) else 1)
        again = [(dice.spread(0.3, 3), 0), (dice.spread(1, 5), setting_w)] if dice.chance(0.15) else []
        return [(dice.about(minutes, 0.35), setting_w), *again]

    return home.uses(wash, home.moments(rated.spread(0.5, 3), WASHING, 0.8))


def water_heater(home: Household) -> Floats:
    rated = home.ratings
    if rated.chance(0.07):
        return _heat_pump_tank(home)
    if home.american:
        return _tank(home, rated.about(rated.choice((3000, 3500, 3800, 4500, 4500, 4500, 4500, 5500)), 0.04))
    watts = rated.uniform(2600, 3150) if home.region == Region.BRITAIN else rated.spread(850, 3100)
    return _timed_tank(home, watts) if rated.chance(0.4) else _tank(home, watts)


def _tank(home: Household, watts: float) -> Floats:
    """Makes up for each draw of hot water, and between draws for the heat that leaks away."""
    rated, dice = home.ratings, home.dice
    per_day, daily_wh = rated.spread(1.5, 7), rated.spread(3000, 13_000)
    top_up_minutes, leak_minutes = 60 * rated.spread(250, 800) / watts, 60 * rated.spread(2, 9)
    runs: list[Run] = []
    warm_at = -dice.uniform(600, 1200)
    for start in [*home.moments(per_day, WASHING + ANY_TIME[::2]), home.minutes + 1]:
        while (cooled_at := warm_at + dice.about(leak_minutes, 0.15)) < start:
            runs.append((cooled_at, [(minutes := dice.about(top_up_minutes, 0.12), watts)]))
            warm_at = cooled_at + minutes
        minutes = min(480, max(top_up_minutes, dice.about(0.8 * 60 * daily_wh / per_day / watts, 0.7)))
        start = max(start, warm_at + dice.spread(3, 30))
        runs.append((start, [(minutes, dice.about(watts, 0.004))]))
        warm_at = start + minutes
    return home.watts(runs)


def _timed_tank(home: Household, watts: float) -> Floats:
    """On a cheap night rate, or on a time switch for the morning and the evening."""
    rated, dice = home.ratings, home.dice
    hours = [rated.uniform(-2, 3)] if rated.chance(0.55) else [rated.uniform(4, 7), rated.uniform(13, 19)]
    usual_minutes, open_minutes = (
        60 * rated.spread(3000, 11_000) / watts / len(hours),
        rated.spread(120, 480) / len(hours),
    )
    on, off = (60 * rated.spread(200, 600) / watts, watts), (rated.spread(20, 160), 0)

    def heat() -> Stages:
        minutes = min(480, dice.about(usual_minutes, 0.35))
        return [(minutes, watts), *cycling(dice, open_minutes - minutes - off[0], on, off, 0.2)]

    return home.uses(heat, sorted(start for hour in hours for start in home.timer(hour)))


def _heat_pump_tank(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    watts, minutes = rated.uniform(350, 700), rated.spread(90, 300)
    starts = home.moments(rated.uniform(1, 2.5), WASHING)
    return home.uses(lambda: ramp(dice.about(minutes, 0.35), 0.75 * watts, 1.1 * watts), starts)


def well_pump(home: Household) -> Floats:
    """Or a sump pump."""
    rated, dice = home.ratings, home.dice
    watts, minutes = rated.spread(400, 1600), rated.spread(0.3, 2.5)
    starts = home.moments(rated.spread(3, 30), WASHING + ANY_TIME, 1.5)
    return home.uses(lambda: [(0.01, 4 * watts), (dice.about(minutes, 0.3), watts)], starts)


def pool_pump(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    speeds = [(60 * rated.spread(1.5, 8), rated.spread(250, 2200)) for _ in range(rated.choice((1, 1, 2)))]
    run = [stage for minutes, watts in speeds for stage in settling(minutes, watts, 0.04, 10)]
    return home.uses(lambda: run, home.timer(dice.uniform(0, 24)))


def hot_tub(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    pump_w, heater_w = rated.spread(120, 450), rated.uniform(1400, 5500 if home.american else 3000)
    heat_minutes, rest_minutes = rated.spread(8, 35), rated.spread(70, 300)

    def cycle() -> Stages:
        stages = [(2, pump_w), (dice.about(heat_minutes, 0.3), pump_w + heater_w), (dice.spread(1, 60), pump_w)]
        return [*stages, (max(10, dice.about(rest_minutes, 0.25) - minutes_of(stages)), 0)]

    return home.endlessly(cycle)
