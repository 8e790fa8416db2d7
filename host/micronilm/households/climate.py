"""Heat pumps and air conditioners, and the other heating that could be taken for them."""

from collections.abc import Callable, Iterator

import numpy as np

from micronilm.households.dice import Floats
from micronilm.households.household import ANY_TIME, DAY_MINUTES, EVENING, Household, Run
from micronilm.households.shapes import Stages, cycling, minutes_of, ramp, settling, wobbling

_LEAST_DEMAND = 0.04

Demand = Callable[[float], float]  # the share of full power that is wanted at a minute


def heat_pump(home: Household) -> tuple[Floats, Floats]:
    """The compressor, and the indoor blower where that has a circuit of its own."""
    rated, dice = home.ratings, home.dice
    cooling = rated.chance(0.7 if home.american else 0.25)
    if not cooling and rated.chance(0.15):
        return _weather_compensated(home), home.watts([])
    demand = _thermostat(home, rated.uniform(-0.12, 0.6) if cooling else rated.uniform(0.1, 0.7), cooling)
    standby_w = rated.sometimes(0.6, 3, 60)
    if rated.chance(0.25 if home.american else 0.75):
        return home.watts(_inverter(home, demand, cooling), standby_w), home.watts([])
    ducted = home.american and rated.chance(0.85)
    watts = rated.about(2500, 0.35) if ducted else rated.spread(500, 1500 if cooling else 3000)
    calls = list(_calls(home, demand, rated.spread(9, 45) if home.american else rated.spread(15, 90)))
    excess, settle, heat_effect = rated.uniform(-0.2, 0.08), rated.spread(1, 8), rated.uniform(0.05, 0.3)
    second_stage, strips_w = rated.chance(0.15), rated.sometimes(0.4 * (ducted and not cooling), 4000, 10_000)

    def compress(start: float, minutes: float) -> Stages:
        level_w = dice.about(watts, 0.012) * (1 + heat_effect * (demand(start) - 0.4))
        if second_stage and minutes > 20:
            return [*settling(15, 0.7 * level_w, excess, settle), (minutes - 15, level_w)]
        if strips_w and minutes > 12 and dice.chance(0.25):
            return [*settling(minutes - 6, level_w, excess, settle), (5.9, level_w + strips_w)]
        return [(0.006, 4 * level_w), *settling(minutes, level_w * (0.7 if second_stage else 1), excess, settle)]

    compressor = home.watts(((start, compress(start, minutes)) for start, minutes in calls), standby_w)
    blower_w, overrun_minutes = watts * rated.uniform(0.08, 0.28), rated.uniform(0, 1.5)
    blower = home.watts((start, [(minutes + overrun_minutes, blower_w)]) for start, minutes in calls)
    return (compressor, blower) if ducted and rated.chance(0.75) else (compressor + blower, 0 * blower)


def _weather_compensated(home: Household) -> Floats:
    """Follows the weather alone, and never stops once the heating season has begun."""
    rated = home.ratings
    hourly = np.array(home.demand(rated.uniform(0.4, 0.7), cooling=rated.chance(0.3))).clip(rated.uniform(0.15, 0.35))
    hours = np.linspace(0, 24 * home.days, home.rows)
    hunting = 1 + rated.spread(0.002, 0.06) * home.drift(rated.spread(5, 60))
    watts = rated.spread(900, 4000) * np.interp(hours, np.arange(len(hourly)), hourly) * hunting
    return np.asarray(watts * (hours >= home.dice.sometimes(0.4, 12, 72)))


def _thermostat(home: Household, usual: float, cooling: bool) -> Demand:
    """Many are turned down for part of each day, and then work hard to catch up."""
    rated = home.ratings
    hourly = home.demand(usual, cooling)
    back_from = 60 * (rated.uniform(20, 24) if rated.chance(0.4 if cooling else 0.8) else rated.uniform(7, 10))
    back_minutes, catch_up_minutes = 60 * rated.sometimes(0.55, 5, 14), rated.spread(30, 150)
    kept = rated.choice((0, 0, 0.3, 0.6))

    def demand(minute: float) -> float:
        wanted = hourly[min(len(hourly) - 1, int(minute // 60) + 24)]
        since = (minute - back_from) % DAY_MINUTES
        if since < back_minutes:
            return wanted * kept
        return min(1, 2.5 * wanted) if back_minutes and since < back_minutes + catch_up_minutes else wanted

    return demand


def _calls(home: Household, demand: Demand, shortest_cycle_minutes: float) -> Iterator[tuple[float, float]]:
    """When an on-off system starts, and for how long. It cycles fastest at half its capacity."""
    dice, jitter = home.dice, home.ratings.spread(0.04, 0.3)
    now = -dice.uniform(200, 400)
    while now < home.minutes:
        duty = min(0.96, demand(now))
        if duty < _LEAST_DEMAND:
            now += 20
            continue
        minutes = dice.about(shortest_cycle_minutes / 4 / (1 - duty), jitter) + 1
        yield now, minutes
        now += minutes + max(3, dice.about(shortest_cycle_minutes / 4 / duty, jitter))


def _inverter(home: Household, demand: Demand, cooling: bool) -> Iterator[Run]:
    """Follows the demand smoothly, and cycles when that is less than it can turn down to."""
    rated, dice = home.ratings, home.dice
    full_w, least = rated.spread(900, 5500), rated.uniform(0.12, 0.55)
    wobble, step_minutes, rise_minutes = rated.spread(0.01, 0.16), rated.spread(2, 25), rated.spread(1, 8)
    burst_minutes, burst_w = rated.spread(2, 60), min(full_w, full_w * least * rated.spread(1, 4))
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
        elif wanted < _LEAST_DEMAND:
            stages, running_w = [(20, 0)], 0
        elif wanted < least:
            minutes, peak_w = dice.about(burst_minutes, 0.2), dice.about(burst_w, 0.05)
            stages = ramp(min(rise_minutes, minutes), 0.3 * peak_w, peak_w)
            stages += settling(minutes, full_w * least, peak_w / full_w / least - 1, 2 * rise_minutes)
            stages += ramp(fall_minutes, stages[-1][1], idle_w)
            stages.append((min(150, 3 + minutes * (least / wanted - 0.7)), idle_w))
            running_w = 0
        else:
            level_w = dice.about(full_w * wanted, wobble)
            stages = ramp(rise_minutes, running_w or 0.3 * level_w, level_w * (1 if running_w else 1.25))
            stages += wobbling(dice, dice.about(step_minutes, 0.5), level_w, wobble / 3, 2)
            running_w = level_w
            if defrost_minutes and dice.chance(minutes_of(stages) / defrost_minutes):
                stages += [(1, idle_w), (dice.uniform(2, 6), dice.uniform(0.3, 0.9) * full_w), (1.5, idle_w)]
                running_w = 0
        yield now, stages
        now += minutes_of(stages)


def furnace(home: Household) -> Floats:
    """A gas furnace's fans and igniter, or a boiler's pump and burner."""
    rated, dice = home.ratings, home.dice
    demand = _thermostat(home, rated.uniform(0, 0.6), cooling=False)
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
        for start, minutes in _calls(home, demand, cycle_minutes)
    )


def space_heater(home: Household) -> Floats:
    """A plug-in heater or a warm floor, switched on for hours at a time."""
    rated, dice = home.ratings, home.dice
    full_w = rated.uniform(700, 1550) if home.american else rated.spread(400, 3000)
    cycle_minutes, usual_minutes = rated.sometimes(0.65, 1, 35), rated.spread(25, 420)

    def heat() -> Stages:
        minutes, watts = min(1000, dice.about(usual_minutes, 0.7)), full_w * dice.choice((1, 1, 1, 0.5))
        if not cycle_minutes:
            return [(minutes, watts), (dice.sometimes(0.3, 10, 200), watts / 2)]
        duty = dice.uniform(0.25, 0.75)
        on, off = (cycle_minutes * duty, watts), (cycle_minutes * (1 - duty), 0)
        return [(dice.spread(5, 60), watts), *cycling(dice, minutes, on, off, 0.15)]

    return home.uses(heat, home.moments(rated.spread(0.15, 2), EVENING + ANY_TIME[:3], 1.5))


def radiators(home: Household) -> Floats:
    """Electric heating throughout: rooms on their own thermostats, or storage heaters that charge at night."""
    rated, dice = home.ratings, home.dice
    watts = home.watts([])
    night = home.timer(rated.uniform(-1.5, 1.5)) if not home.american and rated.chance(0.4) else None
    demand = _thermostat(home, rated.uniform(0.1, 0.55), cooling=False)
    for _ in range(rated.randint(2, 4)):
        room_w = rated.spread(800, 3300) if night else rated.spread(500, 2000)
        if night:
            top_ups = (rated.spread(5, 25), room_w), (rated.spread(10, 50), 0)
            charges = ((start, dice.uniform(100, 420)) for start in night)
            watts += home.watts(
                (start, [(minutes, room_w), *cycling(dice, 390 - minutes, *top_ups, 0.2)]) for start, minutes in charges
            )
        else:
            calls = _calls(home, demand, rated.spread(4, 60))
            watts += home.watts((start, [(minutes, room_w)]) for start, minutes in calls)
    return watts


def dehumidifier(home: Household) -> Floats:
    rated = home.ratings
    watts = rated.spread(280, 750) if home.american else rated.spread(170, 450)
    calls = _calls(home, _thermostat(home, rated.uniform(0, 0.7), cooling=True), rated.spread(15, 240))
    return home.watts((start, [*settling(minutes, watts, -0.15, 5), (2, 45)]) for start, minutes in calls)
