"""Where in the world a home stands, and at what time of year it is seen. All are north of the equator."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from micronilm.households.dice import Dice, Floats

YEAR_DAYS = 365.25
_COLDEST_DAY = 20


class Region(StrEnum):
    BRITAIN = "britain"
    CONTINENT = "continent"
    NORTH_AMERICA = "north_america"


class Place(NamedTuple):
    latitude_degrees: float
    first_day: float  # of the year
    mean_c: float
    seasonal_c: float  # from the year's mean to its warmest month's
    daily_c: float  # from a day's mean to its warmest hour

    def usual_c(self, days: Floats) -> Floats:
        """The mean of the days that come so long after the first."""
        angles = (self.first_day + days - _COLDEST_DAY) * 2 * np.pi / YEAR_DAYS
        return np.asarray(self.mean_c - self.seasonal_c * np.cos(angles))


def any_place(dice: Dice, region: Region) -> Place:
    southerly, first_day = dice.random(), dice.uniform(0, YEAR_DAYS)
    if region == Region.BRITAIN:
        return Place(57 - 7 * southerly, first_day, 8.5 + 2.5 * southerly, dice.uniform(5, 7), dice.uniform(2, 4))
    if region == Region.CONTINENT:
        mean_c = dice.gauss(4.5 + 12 * southerly, 1.5)
        return Place(59 - 22 * southerly, first_day, mean_c, dice.uniform(7, 11), dice.uniform(2, 6))
    southerly **= 0.7  # that is where the air conditioners are
    seasonal_c = dice.uniform(7, 15 - 4 * southerly)
    return Place(50 - 22 * southerly, first_day, dice.gauss(7 + 15 * southerly, 1.5), seasonal_c, dice.uniform(3.5, 7))
