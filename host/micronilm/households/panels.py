"""What solar panels make, from the sun's path and the clouds."""

import numpy as np
from scipy.special import expit

from micronilm.households.dice import Dice, Floats
from micronilm.households.household import DAY_MINUTES
from micronilm.households.place import YEAR_DAYS, Place

_TILT_OF_THE_EARTH = np.radians(23.44)
_EQUINOX_DAY = 80


def sunshine(dice: Dice, place: Place, rows: int, period_s: int) -> Floats:
    """Each row's share of the panels' peak power, from a midnight. The clock is up to two hours off the sun."""
    minutes = (np.arange(rows) + 0.5) * period_s / 60
    latitude = np.radians(place.latitude_degrees)
    declination = _TILT_OF_THE_EARTH * np.sin(
        (place.first_day + minutes / DAY_MINUTES - _EQUINOX_DAY) / YEAR_DAYS * 2 * np.pi
    )
    angle = (minutes / DAY_MINUTES - dice.uniform(11.5, 14) / 24) * 2 * np.pi
    along, across = np.cos(declination) * np.cos(angle), np.sin(declination)
    up = np.sin(latitude) * across + np.cos(latitude) * along
    south, west = np.sin(latitude) * along - np.cos(latitude) * across, np.cos(declination) * np.sin(angle)
    facing = np.zeros(rows)
    for share in dice.choice(((1,), (1,), (0.5, 0.5), (0.7, 0.3))):
        tilt, bearing = np.radians(dice.uniform(5, 45)), np.radians(dice.gauss(0, 30 if share == 1 else 70))
        facing += share * (np.cos(tilt) * up + np.sin(tilt) * (np.cos(bearing) * south + np.sin(bearing) * west)).clip(
            0
        )
    skyline = np.where(west < 0, dice.spread(0.02, 0.4), dice.spread(0.02, 0.4))
    direct = facing * 1.25 * 0.72 ** (up.clip(0.03) ** -0.68) * expit((up - skyline) / dice.spread(0.005, 0.06))
    open_sky, scattered = _clouds(dice, minutes)
    made = direct * open_sky + scattered * up.clip(0) ** 0.9
    return np.asarray(made.clip(max=dice.uniform(0.7, 1.3)))  # the inverter's limit


def _clouds(dice: Dice, minutes: Floats) -> tuple[Floats, Floats]:
    """The share of the sun's beam that gets through, and the light of the rest of the sky."""

    def curve(memory_minutes: float) -> Floats:
        step = max(memory_minutes / 3, minutes[0] * 2)
        knots = np.arange(0, minutes[-1] + step, step)
        return np.asarray(np.interp(minutes, knots, dice.wander(len(knots), memory_minutes / step)))

    cover = dice.uniform(-1.8, 0.9) + 0.9 * curve(dice.spread(600, 2500)) + 0.45 * curve(150)
    passing = dice.uniform(0.15, 0.6) * curve(dice.spread(1.5, 12)) + dice.uniform(0.05, 0.3) * curve(30)
    hidden = expit((cover + passing) * dice.spread(2.5, 10))
    haze = 1 - dice.spread(0.01, 0.12) * np.abs(curve(700)) - dice.spread(0.002, 0.05) * np.abs(curve(20))
    bright_edges = 0.3 * np.exp(-np.square(cover) / np.where(cover < 0, 0.5, 2))
    return haze * (1 - hidden), (0.1 + bright_edges) * np.exp(0.35 * hidden * (curve(25) + 0.3 * curve(4)))
