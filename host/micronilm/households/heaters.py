"""Resistive space heating: portable, panel, storage and central."""

import numpy as np

from micronilm.households import controls
from micronilm.households.dice import Floats
from micronilm.households.household import ANY_TIME, EVENING, Household, Run
from micronilm.households.place import Region
from micronilm.households.shapes import Stages, cycling, minutes_of

_STORAGE_SHARES = {Region.BRITAIN: 0.6, Region.CONTINENT: 0.6, Region.NORTH_AMERICA: 0.03}


def space_heater(home: Household) -> Floats:
    """A plug-in heater or a warm floor, switched on for hours at a time, and mostly when it is cold."""
    rated, dice = home.ratings, home.dice
    full_w = rated.uniform(700, 1550) if home.american else rated.spread(400, 3100)
    cycle_minutes, usual_minutes = rated.sometimes(0.6, 1, 45), rated.spread(25, 600)

    def heat() -> Stages:
        minutes, watts = min(1200, dice.about(usual_minutes, 0.6)), full_w * dice.choice((1, 1, 1, 0.5))
        if not cycle_minutes:
            return [(minutes, watts), (dice.sometimes(0.3, 10, 200), watts / 2)]
        duty = dice.uniform(0.25, 0.8)
        on, off = (cycle_minutes * duty, watts), (cycle_minutes * (1 - duty), 0)
        return [(dice.spread(5, 120), watts), *cycling(dice, minutes, on, off, 0.15)]

    need = controls.heating_need(home)
    starts = home.moments(rated.spread(0.3, 2.5), EVENING + ANY_TIME[:3], 1.5)
    return home.uses(heat, (at for at in starts if dice.chance(0.03 + 5 * need.take(int(at // 60) + 24, mode="clip"))))


def electric_heating(home: Household) -> Floats:
    """Of the whole house."""
    rated, need = home.ratings, controls.heating_need(home)
    if rated.chance(_STORAGE_SHARES[home.region]):
        return _storage(home, need) + (_panels(home, need / 2, rated.randint(1, 2)) if rated.chance(0.3) else 0)
    watts = _boiler(home, need) if rated.chance(0.15) else _panels(home, need, rated.randint(2, 7))
    if home.region == Region.CONTINENT and rated.chance(0.35):
        return watts * controls.during(home, controls.between_peaks(home))
    return watts


def night_heating(home: Household) -> Floats:
    """Storage heating that may have capacity to spare. Its short charges are the ones that look like a car's."""
    return _storage(home, controls.heating_need(home) * home.ratings.spread(0.3, 1.2))


def _panels(home: Household, need: Floats, rooms: int) -> Floats:
    """Each room has its own thermostat. An electronic one switches so fast that it reads as a level."""
    rated = home.ratings
    watts, shared = home.watts([]), controls.thermostat(home, need)
    usual_cycle_minutes = rated.spread(5, 90)
    for _ in range(rooms):
        room_w, own_need = rated.spread(400, 2200), need * rated.spread(0.4, 1.6)
        if rated.chance(0.06):
            watts += room_w * home.by_row(own_need.clip(0, 1)) * np.exp(0.2 * home.drift(rated.spread(5, 90)))
            continue
        demand = shared if rated.chance(0.5) else controls.thermostat(home, own_need)
        calls = controls.calls(home, demand, rated.about(usual_cycle_minutes, 0.5))
        watts += home.watts((start, [(minutes, room_w)]) for start, minutes in calls)
    return watts


def _boiler(home: Household, need: Floats) -> Floats:
    """Or an electric furnace, or floors that are heated in the cheap hours. Further elements come in one by one."""
    rated = home.ratings
    full_w, elements, apart_minutes = rated.spread(4500, 20_000), rated.randint(1, 3), rated.spread(0.3, 20)
    allowed = controls.night_rate(home) if not home.american and rated.chance(0.4) else []
    watts = home.watts([])
    calls = list(controls.calls(home, controls.thermostat(home, need / 1.5), rated.spread(12, 200), allowed))
    for delay in apart_minutes * np.arange(elements):
        watts += home.watts((start + delay, [(max(0, minutes - delay), full_w / elements)]) for start, minutes in calls)
    return watts


def _storage(home: Household, need: Floats) -> Floats:
    """Bricks or a great tank, charged in the cheap hours: from their start, towards their end, or in the middle."""
    rated, dice = home.ratings, home.dice
    british, nights = home.region == Region.BRITAIN, controls.night_rate(home)
    is_central = not british and rated.chance(0.45)
    lateness = 0 if british or rated.chance(0.3) else rated.choice((0.5, 0.9, 1, 1))
    fullness, when_away = rated.spread(0.5, 2), rated.choice((0, 0.3, 1))
    used_share = rated.choice((1, 1, 1, 1, 0.8, 0.5, 0.25))  # in a holiday home, or by hand
    watts = home.watts([])
    for _ in range(rated.choice((1, 1, 2)) if is_central else rated.randint(1, 6)):
        unit_w = rated.spread(3000, 22_000) if is_central else rated.spread(850, 3400 if british else 5000)
        own_fullness, jitter = rated.about(fullness, 0.25), rated.spread(0.05, 0.5)
        top_ups = (rated.spread(5, 30), unit_w), (rated.spread(10, 90), 0)
        tops_up = rated.chance(0.4)
        runs: list[Run] = []
        for closes, opens in nights:
            hour = max(0, int(closes // 60) + 24)
            wanted = own_fullness * need[max(0, min(hour, len(need)) - 12) : hour + 1].mean()
            wanted *= when_away if home.is_away(closes) else 1
            if wanted > controls.LEAST_DEMAND and dice.chance(used_share):
                minutes = (opens - closes) * min(1, dice.about(wanted, jitter))
                start = closes + lateness * (opens - closes - minutes)
                stages = [(minutes, unit_w)]
                if tops_up:
                    stages += cycling(dice, opens - start - minutes - minutes_of([*top_ups]), *top_ups, 0.25)
                runs.append((start, stages))
        watts += home.watts(runs)
    if rated.chance(0.2):
        watts *= 1 - controls.during(home, controls.daily(home, [(rated.uniform(0, 5), rated.uniform(0.3, 1))]))
    return watts
