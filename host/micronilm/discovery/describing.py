"""Describes each column of a result as it is written, by the same count of runs that the report makes."""

from collections.abc import Iterable
from datetime import datetime, tzinfo

import numpy as np
import pandas as pd

from micronilm.home.appliances import Appliance, Home, result_key
from micronilm.home.kinds import SLOWEST_PERIOD_S, kind_called
from micronilm.table.frames import peeked
from micronilm.table.habits import Habit, RunCounter
from micronilm.table.spans import spans_of
from micronilm.table.units import DAY_S
from micronilm.wording import counted, duration, how_often, percent, power
from nilmcore.discovery.learner import LONGEST_PERIOD_S


def describe(home: Home, result: Iterable[pd.DataFrame], zone: tzinfo, period_s: int) -> None:
    """The home also remembers the result, so that names which are given later can be put on it."""
    appliances, (first, result) = home.listed(), peeked(result)
    labels = {appliance.label: appliance.identity for appliance in appliances}
    key = result_key(first)  # an earlier result of the same readings has it too
    home.remember(key, home.headings.get(key, {}) | labels)
    counters = [RunCounter(kind_called(label)) for label in labels]
    joules, seconds, end_s = np.zeros(len(labels) + 1), 0.0, 0
    for rows in spans_of(result, [*labels, "mains"]):
        for counter, watts in zip(counters, rows.watts, strict=False):
            counter.add(rows.starts_s, rows.ends_s, watts)
        lengths_s = (rows.ends_s - rows.starts_s).astype(np.float64)
        joules, seconds, end_s = joules + rows.watts @ lengths_s, seconds + lengths_s.sum(), int(rows.ends_s[-1])
    for appliance, counter, own_joules in zip(appliances, counters, joules, strict=False):
        habit, share = counter.finish(), percent(own_joules / max(1, joules[-1]))
        if habit:
            last = _last(habit.last_s, end_s, zone)
            appliance.description = f"{_runs(habit, seconds)}, {last}, {share} of your energy"
        elif _shows(appliance, period_s):
            appliance.description = "did not run"
        else:
            appliance.description = "cannot show in readings this far apart"


def _shows(appliance: Appliance, period_s: int) -> bool:
    if appliance.kind:
        return period_s <= SLOWEST_PERIOD_S.get(appliance.kind, period_s)
    return not appliance.find or period_s <= LONGEST_PERIOD_S


def _runs(habit: Habit, seconds: float) -> str:
    watts = power(habit.typical.watts.mean()).replace("\N{NO-BREAK SPACE}", " ")
    if habit.running_s > 0.9 * seconds:
        return f"{watts} nearly all the time"
    return f"{watts} for {duration(habit.typical.duration_s)}, {how_often(habit.runs, seconds / DAY_S)}"


def _last(last_s: int, end_s: int, zone: tzinfo) -> str:
    if days := (end_s - last_s) // DAY_S:
        return f"last {counted(days, 'day')} ago"
    return f"last at {datetime.fromtimestamp(last_s, zone):%H:%M}"
