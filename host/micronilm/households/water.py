"""Electric showers and water heaters, and the pumps that move water."""

from micronilm.households import controls
from micronilm.households.dice import Floats
from micronilm.households.household import ANY_TIME, WASHING, Household, Run
from micronilm.households.place import Region
from micronilm.households.shapes import Stages, cycling, ramp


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
    if home.region == Region.BRITAIN:
        return (_timed_tank if rated.chance(0.6) else _tank)(home, rated.uniform(2600, 3150))
    if rated.chance(0.07):
        return _tankless(home)
    if rated.chance(0.55):
        return _timed_tank(home, rated.spread(1200, 7000))  # the larger are on three phases
    return _tank(home, rated.spread(800, 2200))


def _tank(home: Household, watts: float) -> Floats:
    """Makes up for each draw of hot water, and between draws for the heat that leaks away."""
    rated, dice = home.ratings, home.dice
    per_day, daily_wh = rated.spread(1.2, 7 if watts > 1600 else 3.5), rated.spread(3000, 13_000)
    top_up_minutes, leak_minutes = 60 * rated.spread(250, 800) / watts, 60 * rated.spread(2, 9)
    runs: list[Run] = []
    warm_at = -dice.uniform(600, 1200)
    for start in [*home.moments(per_day, WASHING + ANY_TIME[::2]), home.minutes + 1]:
        while (cooled_at := warm_at + dice.about(leak_minutes, 0.15)) < start:
            runs.append((cooled_at, [(minutes := dice.about(top_up_minutes, 0.12), watts)]))
            warm_at = cooled_at + minutes
        minutes = min(600, max(top_up_minutes, dice.about(0.8 * 60 * daily_wh / per_day / watts, 0.7)))
        start = max(start, warm_at + dice.spread(3, 30))
        runs.append((start, [(minutes, dice.about(watts, 0.004))]))
        warm_at = start + minutes
    return home.watts(runs)


def _timed_tank(home: Household, watts: float) -> Floats:
    """Released by the grid in the night, or on a time switch for the morning and the evening."""
    rated, dice = home.ratings, home.dice
    hours = [rated.uniform(-2.5, 3.5)] if rated.chance(0.7) else [rated.uniform(1, 7), rated.uniform(13, 19)]
    usual_minutes, jitter = 60 * rated.spread(2500, 9500) / watts / len(hours), rated.uniform(0.12, 0.45)
    open_minutes, looseness_minutes = rated.spread(120, 480) / len(hours), rated.sometimes(0.25, 10, 60)
    on, off = (60 * rated.spread(200, 900) / watts, watts), (rated.spread(20, 200), 0)

    def heat(start: float) -> Run:
        minutes = min(480, dice.about(usual_minutes, jitter) * (0.3 if home.is_away(start) else 1))
        stages = [(minutes, watts), *cycling(dice, open_minutes - minutes - off[0], on, off, 0.3)]
        return start + dice.gauss(0, looseness_minutes), stages

    return home.watts(heat(start) for start, _ in controls.daily(home, [(hour, 0) for hour in hours]))


def _tankless(home: Household) -> Floats:
    """On three phases: as much power as the tap asks for."""
    rated, dice = home.ratings, home.dice
    watts = rated.uniform(11_000, 22_000)

    def draw() -> Stages:
        minutes = dice.about(6, 0.4) if dice.chance(0.3) else dice.spread(0.2, 2)
        return [(minutes, watts * dice.uniform(0.45, 1))]

    return home.uses(draw, home.moments(rated.spread(3, 12), WASHING + ANY_TIME[::2]))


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
