"""Days of real mains, sent as real meters would send them: `python -m tools.service.policies`.

For each policy it prints how many days came within 1% of their energy, and how often a death was a gap.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from random import Random

import numpy as np
import pandas as pd

from micronilm.service.readings.sampler import Sampler
from micronilm.service.readings.series import Flows, Role, Rules, Series
from micronilm.table.frozen import frozen_rows
from micronilm.table.units import DAY_S, HOUR_S
from tools.datasets import DATA

Readings = list[tuple[float, float]]  # times and watts
Policy = Callable[[Readings, Random], Readings]

MOST_HELD_S = 700  # of a death: two missed heartbeats

_DAYS_OF_EACH_HOME = 4
_LONGEST_STEP_S = 200
_OF_A_TOPIC = Rules()


def _sent(
    rows: Readings, band_w: float, band_share: float = 0, *, least_s: float = 0, most_s: float = math.inf
) -> Iterator[tuple[float, float]]:
    """On a change past the band, no sooner than `least_s`. And every `most_s`, by a timer of its own."""
    sent_s = beat_s = sent_w = -math.inf
    for time_s, watts in rows:
        is_due = time_s - beat_s >= most_s
        if is_due or time_s - sent_s >= least_s and abs(watts - sent_w) >= max(band_w, band_share * abs(watts)):
            sent_s, sent_w, beat_s = time_s, watts, time_s if is_due else beat_s
            yield time_s, watts


def p1_reader(rows: Readings, dice: Random) -> Readings:
    """Every reading of the meter, of which a few are lost."""
    return [(time_s + dice.uniform(0, 0.3), watts) for time_s, watts in rows if dice.random() > 0.01]


def tasmota(rows: Readings, dice: Random) -> Readings:
    """TelePeriod and PowerDelta."""
    return list(_sent(rows, 5, dice.choice([0, 0.02]), most_s=dice.choice([60, 300])))


def esphome(rows: Readings, dice: Random) -> Readings:
    """Its usual filter: a change of so much, or else a period."""
    return list(_sent(rows, dice.choice([2, 10]), most_s=dice.choice([60, 180])))


def shelly(rows: Readings, dice: Random) -> Readings:
    """Only changes."""
    return list(_sent(rows, dice.choice([1, 5]), dice.choice([0, 0.02])))


def zigbee2mqtt(rows: Readings, dice: Random) -> Readings:
    """Changes, and an hourly report. Each attribute that comes brings the whole state again."""
    readings = _sent(rows, dice.choice([1, 5]), least_s=2, most_s=HOUR_S)
    return [(time_s + part / 4, watts) for time_s, watts in readings for part in range(dice.randint(1, 4))]


def home_assistant(rows: Readings, _dice: Random) -> Readings:
    """Any change, and never a repeat."""
    return list(_sent(rows, 1))


WITH_A_BEAT: tuple[Policy, ...] = (p1_reader, tasmota, esphome)
POLICIES: tuple[Policy, ...] = (*WITH_A_BEAT, shelly, zigbee2mqtt, home_assistant)


def rules_for(policy: Policy) -> Rules:
    return Rules(on_change=policy is home_assistant)


def in_turns(rows: Readings, dice: Random) -> Readings:
    """A meter whose settings are changed twice."""
    third = len(rows) // 3 + 1
    return [one for at in range(0, len(rows), third) for one in dice.choice(POLICIES)(rows[at : at + third], dice)]


def on_phases(rows: Readings, dice: Random) -> list[Readings]:
    """Three meters, each with a policy of its own. The last has little but a standing load."""
    standing_w = min(watts for _, watts in rows) // 3
    times_s, watts = zip(*rows, strict=True)
    shares = [w - standing_w - w // 3 for w in watts], [w // 3 for w in watts], [standing_w] * len(rows)
    return [dice.choice(POLICIES)(list(zip(times_s, share, strict=True)), dice) for share in shares]


def booked(phases: Sequence[Readings], until_s: float, rules: Rules = _OF_A_TOPIC) -> list[tuple[int, int, int]]:
    """Each span's first second, its length and its watts."""

    def take(first_s: int, seconds: int, flows: Flows | None) -> None:
        if flows:
            spans.append((first_s, seconds, flows.mains))

    spans: list[tuple[int, int, int]] = []
    series = [Series(Role.GRID, str(phase)) for phase in range(len(phases))]
    sampler = Sampler(series, take, rules)
    heard = [(time_s, phase, watts) for phase, readings in enumerate(phases) for time_s, watts in readings]
    for time_s, phase, watts in sorted(heard):
        if time_s <= until_s:
            sampler.hear(series[phase], watts, time_s)
            sampler.advance(time_s)
    sampler.finish(until_s)
    return spans


def energy_error(rows: Readings, phases: Sequence[Readings], rules: Rules = _OF_A_TOPIC) -> float:
    times_s, watts = np.array(rows).T
    booked_ws = sum(seconds * mean_w for _, seconds, mean_w in booked(phases, times_s[-1], rules))
    return float(booked_ws / (watts[:-1] @ np.diff(times_s)) - 1)


def held_through_a_death_s(readings: Readings, died_s: float, dead_s: float, rules: Rules) -> float:
    """How much of it was booked."""
    back_s = died_s + dead_s
    spans = booked([[one for one in readings if not died_s < one[0] < back_s]], back_s + HOUR_S, rules)
    return sum(max(0, min(first_s + seconds, back_s) - max(first_s, died_s)) for first_s, seconds, _ in spans)


def a_day_of(table: pd.DataFrame, dice: Random) -> Readings:
    """With no gap and no frozen logger, or empty if there is none. Slow rows are repeated every 10 s."""
    for _ in range(50):
        day = table[["time", "mains"]][dice.randrange(max(1, len(table) - 3000)) :]
        day = day[day["time"] < day["time"].iloc[0] + DAY_S]
        if day["time"].diff().max() <= _LONGEST_STEP_S and day["mains"].nunique() > 20 and not frozen_rows(day).any():
            times_s, watts = day["time"].to_numpy(), day["mains"].to_numpy()
            at_s = times_s if np.median(np.diff(times_s)) < 30 else np.arange(times_s[0], times_s[-1], 10)
            return list(zip(at_s.tolist(), watts[times_s.searchsorted(at_s, "right") - 1].tolist(), strict=True))
    return []


def main() -> None:
    found = []
    for path in sorted(path for folder in ("houses", "more_houses", "days") for path in (DATA / folder).glob("*.gz")):
        table, dice = pd.read_csv(path), Random(path.name)
        for rows in filter(None, (a_day_of(table, dice) for _ in range(_DAYS_OF_EACH_HOME))):
            died_s = rows[0][0] + dice.uniform(0.4, 0.6) * (rows[-1][0] - rows[0][0])
            found.append(["on_phases", abs(energy_error(rows, on_phases(rows, dice))), np.nan, np.nan])
            for policy in *POLICIES, in_turns:
                readings, rules = policy(rows, dice), rules_for(policy)
                held_s = [held_through_a_death_s(readings, died_s, each, rules) for each in (1800, 3 * HOUR_S)]
                gaps = [float(each < MOST_HELD_S) for each in held_s]
                found.append([policy.__name__, abs(energy_error(rows, [readings], rules)), *gaps])
    days = pd.DataFrame(found, columns=["policy", "error", "short", "long"]).groupby("policy", sort=False)
    print(
        days.agg(
            days=("error", "size"),
            within_1_percent=("error", lambda errors: (errors < 0.01).sum()),
            worst=("error", "max"),
            gap_after_30_min=("short", "mean"),
            gap_after_3_hours=("long", "mean"),
        ).to_string(float_format="{:.1%}".format)
    )


if __name__ == "__main__":
    main()
