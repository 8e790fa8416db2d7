"""Heat pumps and air conditioners."""

from collections.abc import Iterator

import numpy as np

from micronilm.households import controls
from micronilm.households.controls import LEAST_DEMAND, Demand
from micronilm.households.dice import Floats
from micronilm.households.household import DAY_MINUTES, Household, Run
from micronilm.households.place import Region
from micronilm.households.shapes import Stages, minutes_of, ramp, settling, wobbling


def heat_pump(home: Household) -> tuple[Floats, Floats]:
    """The compressor, and the indoor blower where that has a circuit of its own."""
    rated, nothing = home.ratings, home.watts([])
    only_cools = rated.chance(0.55 if home.american else 0.12)
    heating = controls.heating_need(home) * (not only_cools)
    cooling = controls.cooling_need(home) * (only_cools or home.american or rated.chance(0.15))
    cools = bool(cooling.sum() > heating.sum())
    need = cooling if cools else heating
    if rated.chance(0.02 if home.american else 0.08):
        return _weather_compensated(home, need), nothing
    if not home.american and not cools and rated.chance(0.65 if home.region == Region.CONTINENT else 0.25):
        return _hydronic(home, need), nothing
    demand = controls.thermostat(home, need)
    if rated.chance((0.15 if cools else 0.45) if home.american else 0.85):
        watts = home.watts(_inverter(home, demand, cools), rated.sometimes(0.6, 3, 60))
        is_shed = home.region == Region.CONTINENT and rated.chance(0.3)
        return (watts * controls.during(home, controls.between_peaks(home)) if is_shed else watts), nothing
    return _air_to_air(home, demand, need, cools)


def _air_to_air(home: Household, demand: Demand, need: Floats, cools: bool) -> tuple[Floats, Floats]:
    rated, dice = home.ratings, home.dice
    ducted = home.american and rated.chance(0.88)
    watts = rated.about(2500, 0.35) if ducted else rated.spread(500, 1500 if cools else 3000)
    cycle_minutes = rated.spread(9, 60) if cools and rated.chance(0.85) else rated.spread(15, 160)
    calls = list(controls.calls(home, demand, cycle_minutes))
    excess, settle = rated.uniform(-0.3, 0.08), rated.spread(1, 8)
    second_stage, strips_w = rated.chance(0.15), rated.sometimes(0.35 * (ducted and not cools), 4000, 10_000)
    defrost_minutes, strips_share = rated.sometimes(0.5 * (not cools), 30, 120), rated.spread(0.03, 0.4)

    def compress(minutes: float) -> Stages:
        level_w = dice.about(watts, 0.015)
        if second_stage and minutes > 20:
            return [*settling(15, 0.7 * level_w, excess, settle), (minutes - 15, level_w)]
        if strips_w and minutes > 12 and dice.chance(strips_share):
            boost_minutes = min(minutes / 2, dice.spread(3, 25))
            return [*settling(minutes - boost_minutes, level_w, excess, settle), (boost_minutes, level_w + strips_w)]
        if defrost_minutes and minutes > defrost_minutes + 5:
            thaw = [(3, 0.6 * level_w + strips_w), (1, 0.1 * level_w)]
            return [
                *settling(defrost_minutes, level_w, excess, settle),
                *thaw,
                *compress(minutes - defrost_minutes - 4),
            ]
        return [(0.006, 4 * level_w), *settling(minutes, level_w * (0.7 if second_stage else 1), excess, settle)]

    # Pumping against a greater difference takes more power, but cold air holds less to pump.
    strain = 1 + rated.uniform(0.05, 0.35) * (1 if cools else -1) * (home.by_row(need) - 0.4)
    compressor = strain * home.watts((start, compress(minutes)) for start, minutes in calls)
    compressor += rated.sometimes(0.6, 3, 60)
    blower_w, overrun_minutes = watts * rated.uniform(0.1, 0.33), rated.uniform(0, 1)
    blower = home.watts((start, [(minutes + overrun_minutes, blower_w)]) for start, minutes in calls)
    return (compressor, blower) if ducted and rated.chance(0.9) else (compressor + blower, 0 * blower)


def _hydronic(home: Household, need: Floats) -> Floats:
    """An on-off compressor that warms a floor or radiators, and draws more as their water warms."""
    rated, dice = home.ratings, home.dice
    watts, switching = min(8000, rated.about(2700, 0.45)), rated.random()
    allowed = (
        controls.between_peaks(home) if switching < 0.55 else controls.night_rate(home) if switching < 0.62 else []
    )
    demand = controls.thermostat(home, need, timed_share=0.3)
    calls = list(controls.calls(home, demand, rated.spread(25, 300), allowed))
    climb, pump_w = rated.uniform(0.02, 0.3), rated.spread(30, 300)
    defrost_minutes = rated.sometimes(0.4, 40, 130)
    backup_w, backup_share = rated.sometimes(0.3, 2000, 9000), rated.spread(0.02, 0.3)

    def compress(minutes: float) -> Stages:
        level_w = dice.about(watts, 0.03)
        if defrost_minutes and minutes > defrost_minutes + 8:
            thaw = [(5, 0.6 * level_w), (2, pump_w)]
            return [*settling(defrost_minutes, level_w, -climb, 25), *thaw, *compress(minutes - defrost_minutes - 7)]
        if backup_w and minutes > 40 and dice.chance(backup_share):
            return [*settling(0.7 * minutes, level_w, -climb, 25), (0.3 * minutes, level_w + backup_w)]
        return settling(minutes, level_w, -climb, 25)

    heating = home.watts((start, compress(minutes)) for start, minutes in calls)
    heating *= 1 + rated.uniform(-0.2, 0.3) * (home.by_row(need) - 0.4)
    if rated.chance(0.55):  # it heats the tank too, in place of the rooms
        hours = [(rated.uniform(0, 24), 1) for _ in range(rated.randint(1, 2))]
        starts = [start for start, _ in controls.daily(home, hours)] if rated.chance(0.6) else home.moments(2, (7, 19))
        minutes, hottest_w = rated.spread(25, 90), watts * rated.uniform(1.1, 1.5)
        tank = home.uses(lambda: ramp(dice.about(minutes, 0.25), 0.9 * watts, hottest_w), starts)
        heating = np.maximum(heating, tank)
    return np.asarray(heating + rated.sometimes(0.6, 3, 40))


def _weather_compensated(home: Household, need: Floats) -> Floats:
    """Follows the weather alone, and never stops once the season has begun."""
    rated = home.ratings
    share = home.by_row(need)
    hunting = 1 + rated.spread(0.002, 0.1) * home.drift(rated.spread(5, 60))
    watts = rated.spread(1200, 5000) * share.clip(rated.uniform(0.1, 0.3)) * hunting * (share > LEAST_DEMAND)
    begins_hours = home.dice.sometimes(0.4, 12, 72)
    return np.asarray(watts * (np.linspace(0, 24 * home.days, home.rows) >= begins_hours))


def _inverter(home: Household, demand: Demand, cooling: bool) -> Iterator[Run]:
    """Follows the demand smoothly, and cycles when that is less than it can turn down to."""
    rated, dice = home.ratings, home.dice
    full_w, least = rated.spread(900, 5500), rated.uniform(0.12, 0.55)
    wobble, step_minutes, rise_minutes = rated.spread(0.005, 0.16), rated.spread(2, 60), rated.spread(0.7, 8)
    burst_minutes, burst_w = rated.spread(1.5, 60), min(full_w, full_w * least * rated.spread(1, 6))
    hunt_share, hunt_minutes, eases = rated.sometimes(0.4, 0.02, 0.35), rated.spread(3, 12), rated.chance(0.65)
    defrost_minutes, idle_w = rated.sometimes(0.5 * (not cooling), 40, 150), rated.sometimes(0.6, 15, 130)
    tank_hour, heats_tank = rated.uniform(0, 24), not cooling and not home.american and rated.chance(0.6)
    tank_at, fall_minutes = 60 * tank_hour - DAY_MINUTES, rated.sometimes(0.4, 0.5, 3)
    now, running_w = -dice.uniform(200, 400), 0.0
    while now < home.minutes:
        wanted = demand(now)
        if heats_tank and now >= tank_at:
            tank_at += DAY_MINUTES * dice.choice((0.5, 1, 1))
            stages = [*ramp(dice.uniform(25, 70), 0.5 * full_w, dice.about(full_w, 0.1)), (4, idle_w)]
            running_w = 0
        elif wanted < LEAST_DEMAND:
            stages, running_w = [(20, 0)], 0
        elif wanted < least * dice.about(1, 0.1):
            minutes, peak_w = dice.about(burst_minutes, 0.2), dice.about(burst_w, 0.05)
            stages = ramp(min(rise_minutes, minutes), 0.3 * peak_w, peak_w)
            steady_w = full_w * least if eases else peak_w
            stages += settling(minutes, steady_w, peak_w / steady_w - 1, 2 * rise_minutes)
            stages += ramp(fall_minutes, stages[-1][1], idle_w)
            stages.append((min(150, 3 + minutes * max(0, steady_w / full_w / wanted - 0.7)), idle_w))
            running_w = 0
        else:
            level_w = dice.about(full_w * wanted, wobble)
            stages = ramp(rise_minutes, running_w or 0.3 * level_w, level_w * (1 if running_w else 1.25))
            stages += wobbling(dice, dice.about(step_minutes, 0.5), level_w, wobble / 3, 2)
            if hunt_share and dice.chance(0.5):
                swing = [(hunt_minutes, level_w * (1 + hunt_share)), (hunt_minutes, level_w * (1 - hunt_share / 2))]
                stages += [stage for _ in range(dice.randint(1, 5)) for stage in swing]
            running_w = level_w
            if defrost_minutes and dice.chance(minutes_of(stages) / defrost_minutes):
                stages += [(1, idle_w), (dice.uniform(2, 6), dice.uniform(0.3, 0.9) * full_w), (1.5, idle_w)]
                running_w = 0
        yield now, stages
        now += minutes_of(stages)
