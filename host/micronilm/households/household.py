"""The people and the weather that drive a home's appliances, and the clock on which runs become watts."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy.signal import lfilter

from micronilm.households.dice import Dice, Floats
from micronilm.households.place import Place, Region, any_place
from micronilm.households.shapes import Programme, Stages, stretched

DAY_MINUTES = 1440
Run = tuple[float, Stages]  # with the minute at which it starts
Recorded = Mapping[str, Sequence[Sequence[Stages]]]  # by kind: real appliances, each as its measured runs

MEALS = (7.5, 12.5, 18.3, 18.3)  # hours, for a household that rises at 7
DINNER = (12.5, 17.8, 18.2, 18.6)
WASHING = (7, 7.4, 8, 19, 21.5)
EVENING = (7, 17.5, 18.5, 19.5, 20.5, 21.5)
ANY_TIME = (7.5, 9, 11, 13, 15, 17, 19, 21)

_RECORDED_SHARE = 0.25  # of appliances, where there are recordings of their kind


class Household:
    """`ratings` decides what the home owns and its habits, and `dice` what happens on each day."""

    def __init__(
        self, ratings: Dice, dice: Dice, region: Region, days: int, period_s: int, recorded: Recorded, travels: bool
    ) -> None:
        self.ratings, self.dice = ratings, dice
        self.region, self.days, self._recorded = region, days, recorded
        self.american = region == Region.NORTH_AMERICA
        self.minutes = days * DAY_MINUTES
        self.rows = days * 86_400 // period_s
        self._row_edges = np.arange(self.rows + 1) * (period_s / 60)
        self._late_hours = ratings.gauss(0, 0.9)
        away = travels & (dice.wander(days + 1, 4) > 1.7)
        self._busyness = [0 if gone else dice.about(1, 0.25) for gone in away]
        hours = np.arange(24 * (days + 2))
        self._afternoon = np.cos((hours - dice.uniform(14.5, 17.5)) * 2 * math.pi / 24)
        self._weather = dice.wander(len(hours), 40)

    @cached_property
    def place(self) -> Place:
        return any_place(self.ratings, self.region)

    def is_away(self, minute: float) -> bool:
        return not self._busyness[min(self.days, max(0, int(minute // DAY_MINUTES) + 1))]

    def moments(self, per_day: float, hours: Sequence[float], looseness_hours: float = 1) -> list[float]:
        """The minutes at which something is started, near these hours. They begin the day before the recording."""
        dice = self.dice
        usual = [hour + self._late_hours + self.ratings.gauss(0, 0.5) for hour in hours]
        minutes = []
        for day, busyness in enumerate(self._busyness, -1):
            times = int(dice.about(per_day * busyness, 0.3) + dice.random())
            for hour in dice.sample(usual * (times // len(usual) + 1), times):
                minutes.append(day * DAY_MINUTES + 60 * dice.gauss(hour, looseness_hours))
        return sorted(minutes)

    def timer(self, hour: float) -> list[float]:
        """The minutes at which a time switch closes, whoever is at home."""
        return [day * DAY_MINUTES + 60 * hour for day in range(-1, self.days)]

    def outdoors_c(self, lag_hours: float) -> Floats:
        """Hour by hour from the day before the recording, as felt through walls that take so long to follow."""
        place, kept = self.place, math.exp(-1 / lag_hours)
        usual_c = place.usual_c(np.arange(len(self._weather)) / 24)
        spells_c = 2.8 + 0.1 * (12 - usual_c).clip(-14, 15)  # summers are steadier than winters
        swings_c = place.daily_c * self._afternoon + spells_c * self._weather
        return np.asarray(usual_c + lfilter([1 - kept], [1, -kept], swings_c))

    def by_row(self, hourly: Sequence[float] | Floats) -> Floats:
        """A curve that begins the day before the recording, over its rows."""
        return np.asarray(np.interp(24 + self._row_edges[:-1] / 60, np.arange(len(hourly)), hourly))

    def measured(self, kind: str) -> Programme | None:
        """Now and then, a real appliance of this kind, a little resized."""
        rated, dice = self.ratings, self.dice
        if not self._recorded.get(kind) or not rated.chance(_RECORDED_SHARE):
            return None
        runs, pace, strength = rated.choice(self._recorded[kind]), rated.about(1, 0.17), rated.about(1, 0.08)
        return lambda: stretched(dice.choice(runs), dice.about(pace, 0.05), strength)

    def uses(self, programme: Programme, starts: Iterable[float], standby_w: float = 0) -> Floats:
        return self.watts(((start, programme()) for start in starts), standby_w)

    def watts(self, runs: Iterable[Run], standby_w: float = 0) -> Floats:
        """Each row's mean. A run that finds the appliance busy is left out."""
        stages: Stages = []
        first = now = -2.0 * DAY_MINUTES
        for start, run in runs:
            if start >= now - 1e-6:
                stages.append((max(0, start - now), 0))
                stages += run
                now = start + sum(minutes for minutes, _ in run)
        minutes, watts = np.array([(0, 0), *stages]).T
        energy = np.interp(self._row_edges, first + np.cumsum(minutes), np.cumsum(minutes * watts))
        return np.asarray(np.diff(energy) / self._row_edges[1] + standby_w)

    def endlessly(self, programme: Programme, standby_w: float = 0) -> Floats:
        """For what runs by itself, one cycle after another."""
        stages: Stages = []
        start = now = -self.dice.uniform(0, DAY_MINUTES / 3)
        while now < self.minutes:
            stages += (cycle := programme())
            now += sum(minutes for minutes, _ in cycle)
        return self.watts([(start, stages)], standby_w)

    def drift(self, memory_minutes: float) -> Floats:
        """A smooth random curve over the rows, with a spread of 1."""
        knots = np.arange(0, self.minutes + memory_minutes, memory_minutes / 4)
        return np.asarray(np.interp(self._row_edges[:-1], knots, self.dice.wander(len(knots), 4)))
