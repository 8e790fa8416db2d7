"""What switches heating and cooling: thermostats, time switches, and a grid that sheds loads by the clock."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from micronilm.households.dice import Floats
from micronilm.households.household import DAY_MINUTES, Household

LEAST_DEMAND = 0.03
_MOST_DEBT_MINUTES = 240  # at full power. A house that has cooled further than that just stays cool

Demand = Callable[[float], float]  # the share of full power that is wanted at a minute
Window = tuple[float, float]  # the minutes at which a switch closes and opens


def heating_need(home: Household) -> Floats:
    """The share of a system's capacity that the weather asks for, hour by hour."""
    rated, place = home.ratings, home.place
    enough_c, coldest_c = rated.uniform(12, 19), place.mean_c - place.seasonal_c - 9
    capacity_c = max(8, enough_c - coldest_c) * rated.spread(0.75, 2)
    return np.asarray(((enough_c - home.outdoors_c(rated.spread(1, 30))) / capacity_c).clip(0, 1))


def cooling_need(home: Household) -> Floats:
    rated, place = home.ratings, home.place
    enough_c, hottest_c = rated.uniform(16, 25), place.mean_c + place.seasonal_c + place.daily_c
    capacity_c = max(7, hottest_c - enough_c) * rated.spread(0.8, 2)
    return np.asarray(((home.outdoors_c(rated.spread(0.7, 4)) - enough_c) / capacity_c).clip(0, 1))


def thermostat(home: Household, need: Floats, timed_share: float = 0.55) -> Demand:
    """Many are turned down for part of each day, and then work hard to catch up. Some are worked by hand."""
    rated, dice = home.ratings, home.dice
    back_from = 60 * (rated.uniform(20, 24) if rated.chance(0.55) else rated.uniform(6, 10))
    back_minutes, catch_up_minutes = 60 * rated.sometimes(timed_share, 4, 15), rated.spread(30, 240)
    kept, looseness_minutes = rated.choice((0, 0, 0.3, 0.6)), rated.sometimes(0.35, 20, 180)
    if rated.chance(0.25):
        need = need * (dice.wander(len(need), rated.spread(4, 40)) > rated.uniform(-1.2, 0.4))
    hourly = (need * np.exp(rated.spread(0.03, 0.3) * dice.wander(len(need), rated.spread(1, 8)))).clip(0, 1).tolist()
    late_minutes = [dice.gauss(0, looseness_minutes) for _ in range(len(hourly) // 24 + 1)]
    when_away = rated.choice((0, 0.5, 1))

    def demand(minute: float) -> float:
        hour = min(len(hourly) - 1, max(0, int(minute // 60) + 24))
        wanted: float = hourly[hour] * (when_away if home.is_away(minute) else 1)
        since = (minute - back_from - late_minutes[hour // 24]) % DAY_MINUTES
        if since < back_minutes:
            return wanted * kept
        return min(1, 2.5 * wanted) if back_minutes and since < back_minutes + catch_up_minutes else wanted

    return demand


def calls(
    home: Household, demand: Demand, shortest_cycle_minutes: float, allowed: Sequence[Window] = ()
) -> Iterator[tuple[float, float]]:
    """When an on-off system starts, and for how long. It cycles fastest at half its capacity.

    What it could not give outside the `allowed` windows, it makes up for when the next one begins.
    """
    dice, jitter = home.dice, home.ratings.spread(0.04, 0.35)
    now, debt_minutes = -dice.uniform(400, 800), 0.0
    for closes, opens in allowed or [(now, home.minutes)]:
        if closes > now:
            debt_minutes = min(_MOST_DEBT_MINUTES, debt_minutes + demand((now + closes) / 2) * (closes - now))
            now = closes
        while now < opens:
            tolerated_minutes = dice.about(shortest_cycle_minutes / 4, jitter)
            while debt_minutes < tolerated_minutes - 1e-6 and now < opens:
                wanted = demand(now)
                step = min(40, (tolerated_minutes - debt_minutes) / wanted) if wanted > LEAST_DEMAND else 40
                now, debt_minutes = now + step, debt_minutes + step * wanted * (wanted > LEAST_DEMAND)
            start = now
            while debt_minutes > 1e-6 and now < opens:
                spare = max(0.01, 1 - demand(now))
                step = min(30, debt_minutes / spare, opens - now)
                now, debt_minutes = now + step, debt_minutes - step * spare
            if now > start:
                yield start, now - start
                now += min(2, shortest_cycle_minutes / 10)


def daily(home: Household, hours: Sequence[tuple[float, float]]) -> list[Window]:
    """From each hour for so many hours, every day. The clocks may change, and a signal may come a little late."""
    rated, dice = home.ratings, home.dice
    changes_at, change_minutes = dice.uniform(0, 90) * DAY_MINUTES, dice.choice((-60, 60))
    jitter_minutes = rated.sometimes(0.3, 1, 25)
    windows = []
    for hour, length_hours in hours:
        for start in home.timer(hour):
            start += change_minutes * (start > changes_at) + dice.gauss(0, jitter_minutes)
            windows.append((start, start + 60 * length_hours))
    return sorted(windows)


def night_rate(home: Household) -> list[Window]:
    """The cheap hours, and on some tariffs a second spell in the afternoon."""
    rated = home.ratings
    hours = [(rated.uniform(-3, 2), rated.uniform(6.5, 9))]
    return daily(home, hours + [(rated.uniform(12, 15), rated.uniform(1, 3))] * rated.chance(0.2))


def between_peaks(home: Household) -> list[Window]:
    """All day but for one to three spells, in which the grid sheds the load."""
    rated = home.ratings
    peaks = sorted(rated.sample((5.5, 11, 16.5, 21), rated.randint(1, 3)))
    shed = daily(home, [(hour + rated.uniform(-1, 1), rated.choice((1, 1, 1.5, 2, 2, 2.5))) for hour in peaks])
    return list(zip((end for _, end in shed), [*(start for start, _ in shed[1:]), home.minutes + 1], strict=True))


def during(home: Household, windows: Sequence[Window]) -> Floats:
    """The share of each row that lies within these."""
    return home.watts((closes, [(opens - closes, 1)]) for closes, opens in windows)
