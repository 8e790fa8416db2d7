"""Simulated homes, composed from real plug traces (tracebase: tracebase.org, Reinhardt et al. 2012, ODbL 1.0)."""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tools.datasets import DATA

Watts = NDArray[np.float64]

_DAY_S = 86_400
_START_S = 1_767_571_200
_USES_A_DAY = {
    "kettle": 4, "microwave": 2, "dishwasher": 0.6, "washing_machine": 0.6, "dryer": 0.25, "toaster": 0.7,
    "coffee_maker": 1, "stove": 0.7, "iron": 0.15, "vacuum": 0.2, "tv": 1, "lamp": 1, "desktop_pc": 0.7,
}  # fmt: skip
_ON_W = 20
_PAUSE_S = 1500  # a longer one ends a use
_LONGEST_USE_S = 40_000


def compose_home(seed: int, days: int = 28, period_s: int = 8, charges: int = 0) -> pd.DataFrame:
    """A column for each appliance. Each is one plug's trace, stretched in time and on a wandering voltage.

    `charges` is how often a car charges, each time for six hours at 7 kW.
    """
    random = np.random.default_rng(seed)
    columns = {kind: _used(kind, rate, days, random) for kind, rate in _USES_A_DAY.items()}
    columns |= {kind: _cycling(kind, days, random) for kind in ("fridge", "freezer")}
    if charges:
        columns["car_charger"] = np.zeros(days * _DAY_S)
        for day in random.choice(days - 1, charges, replace=False):
            start_s = day * _DAY_S + random.integers(17 * 3600, 23 * 3600)
            columns["car_charger"][start_s : start_s + 6 * 3600] = 7000
    rows = days * _DAY_S // period_s
    voltage = np.interp(np.linspace(0, 24 * days, rows), np.arange(24 * days), random.normal(1, 0.01, 24 * days))
    table = pd.DataFrame({kind: watts.reshape(rows, -1).mean(axis=1) * voltage**2 for kind, watts in columns.items()})
    table.insert(0, "mains", table.sum(axis=1) + random.normal(80, 4, rows))
    table.insert(0, "time", _START_S + period_s * np.arange(rows))
    return table.round().astype(np.int64)


@cache
def _traces(kind: str) -> list[Watts]:
    """A day at 1 Hz from each plug, every value held until the next."""
    days = []
    for path in sorted((DATA / "appliances").glob(f"{kind}_*.csv.gz")):
        watts = pd.read_csv(path).groupby("time")["watts"].mean()
        days.append(watts.reindex(watts.index[0] + np.arange(_DAY_S), method="ffill").to_numpy())
    return days


def _pick(traces: list[Watts], random: np.random.Generator) -> Watts:
    return traces[random.integers(len(traces))]


def _stretched(watts: Watts, spread: float, random: np.random.Generator) -> Watts:
    seconds = round(len(watts) * random.lognormal(0, spread))
    return watts[np.linspace(0, len(watts) - 1, seconds, dtype=np.int64)]


def _cycling(kind: str, days: int, random: np.random.Generator) -> Watts:
    day = _pick(_traces(kind), random)
    return np.resize(np.concatenate([_stretched(day, 0.1, random) for _ in range(days)]), days * _DAY_S)


def _used(kind: str, uses_a_day: float, days: int, random: np.random.Generator) -> Watts:
    day = _pick(_traces(kind), random)
    on = np.flatnonzero(day > _ON_W)
    uses = [day[run[0] : run[-1] + 1] for run in np.split(on, np.flatnonzero(np.diff(on) > _PAUSE_S) + 1)]
    uses = [use for use in uses if use.sum() > 0.15 * max(map(np.sum, uses))]
    watts = np.zeros(days * _DAY_S)
    for _ in range(random.poisson(uses_a_day * days)):
        use = _stretched(_pick(uses, random), 0.08 if kind == "dishwasher" else 0.25, random)[:_LONGEST_USE_S]
        start_s = random.integers(days - 1) * _DAY_S + random.integers(7 * 3600, 22 * 3600)
        if not watts[start_s : start_s + len(use)].any():
            watts[start_s : start_s + len(use)] = use
    return watts
