"""Charging a car."""

import math

from micronilm.households.dice import Floats
from micronilm.households.household import Household
from micronilm.households.shapes import Stages, minutes_of, ramp

_AMERICAN_W = (1400, 3300, 3300, 3300, 3800, 5800, 6600, 7200, 7600, 9600, 11_300)
_EUROPEAN_W = (1850, 2250, 2900, 2900, 3600, 3600, 7200, 7200, 7200, 7200, 11_000, 11_000)
_LEAST_W = 1400  # 6 A, below which a charger must pause


def car_charger(home: Household) -> Floats:
    rated, dice = home.ratings, home.dice
    watts = rated.about(rated.choice(_AMERICAN_W if home.american else _EUROPEAN_W), 0.035)
    usual_wh, taper_minutes = rated.spread(1.2, 4.5) * max(watts, 2500), rated.sometimes(0.75, 4, 55)
    climb, balancing = rated.uniform(0, 0.04), rated.chance(0.2)
    pauses, jitter = rated.chance(0.15), rated.uniform(0.3, 0.7)

    def charge() -> Stages:
        minutes = min(720, 60 * dice.about(usual_wh, jitter) / watts)
        stages = [(0.3, 0.4 * watts), *ramp(minutes, watts * (1 - climb), watts)]
        if pauses:  # to measure the cells
            stages.insert(dice.randint(1, len(stages)), (dice.uniform(3, 12), 0))
        if taper_minutes and dice.chance(0.8):  # unless it is unplugged early
            stages += ramp(taper_minutes / 2, watts, 0.45 * watts) + ramp(taper_minutes / 2, 0.45 * watts, 0.15 * watts)
            stages += [(5, 0), (3, 0.35 * watts)] * (dice.randint(1, 3) * balancing)
        return stages

    def follow_the_sun() -> Stages:
        count, peak_w = dice.randint(40, 130), min(watts, dice.uniform(2500, 6000))
        clouds = dice.wander(count, 5) * dice.uniform(0.03, 0.35)
        spare_w = (peak_w * math.sin(math.pi * (0.15 + 0.7 * k / count)) * (1 - abs(clouds[k])) for k in range(count))
        return [(3, round(level_w / 230) * 230 if level_w > _LEAST_W else 0) for level_w in spare_w]

    per_day = rated.spread(0.25, 1.3)
    if rated.chance(0.08):
        return home.uses(follow_the_sun, home.moments(per_day, (10,)))
    if rated.chance(0.6):
        return home.uses(charge, home.moments(per_day, (13, 17.5, 18.5, 20, 22), 1.5))
    # On a timer it still waits to be plugged in, and that is not every night.
    by_departure = rated.chance(0.35)
    hour = rated.uniform(3.5, 7.5) if by_departure else rated.randint(-4, 5) / 2
    nights = [at for at in home.timer(hour) if dice.chance(min(0.85, per_day)) and not home.is_away(at)]
    runs = [(at - by_departure * minutes_of(stages), stages) for at in nights for stages in [charge()]]
    runs += [(at, charge()) for at in home.moments(rated.sometimes(0.6, 0.04, 0.35), (11, 14, 18), 2)]
    return home.watts(sorted(runs))
