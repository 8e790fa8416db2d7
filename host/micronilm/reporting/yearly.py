"""What each part comes to in a year, where the readings are enough to say."""

import re
from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.reporting.appliances import Appliance, Basis
from micronilm.reporting.summary import Summary
from micronilm.table.spans import Seconds
from micronilm.table.units import DAY_S, HOUR_S

DAYS_A_YEAR = 365.25
_DAYS_IN_MONTH = pd.Series([31, 28.25, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31], range(1, 13))
_LEAST_DAYS_A_MONTH = 5
_LEAST_DAYS_RUN = 3
_LEAST_SILENCE_S = 14 * DAY_S
_SEASONAL = re.compile(r"heat|furnace|boiler|radiator|air.?con|hvac|\ba/?c\b|cooling|pool")
_STOPPED = "it has hardly run lately"
_LIKE_HEATING_W, _LIKE_HEATING_SHARE = 400, 0.1  # an unnamed load this large, for this share of the time


@dataclass(frozen=True)
class Year:
    is_whole: bool
    """Whether every month of the calendar has readings, so that the seasons are in the figures."""
    weights: "pd.Series[float]"
    """For each local date: how many such days a year has."""
    left_out: dict[str, str]
    """The appliances that get no yearly figure, and why."""
    as_seen: dict[str, float]
    """Rare loads in a whole year are not scaled up for its gaps. Their totals are multiplied by this."""

    def of(self, by_day: pd.DataFrame) -> "pd.Series[float]":
        """A year of these daily kWh or costs. The mains is without the appliances that are left out."""
        scaled = by_day.mul(self.weights, axis=0).sum()
        fair = scaled.copy()
        for name, factor in (self.as_seen | dict.fromkeys(self.left_out, 0.0)).items():
            fair[name] = factor * by_day[name].sum()
        fair["mains"] -= (scaled - fair).sum()
        return fair.drop(list(self.left_out))


def year_of(summary: Summary, stopped: Container[str]) -> Year | None:
    """None with under a day of readings."""
    days = summary.hours_by_day / 24
    if days.sum() < 0.95:
        return None
    months = pd.DatetimeIndex(days.index).month
    days_by_month = days.groupby(months).sum().reindex(_DAYS_IN_MONTH.index, fill_value=0)
    rare = [name for name in summary.habits if _is_rare(summary, name)]
    if (days_by_month >= _LEAST_DAYS_A_MONTH).all():
        weights = pd.Series((_DAYS_IN_MONTH / days_by_month).loc[months].to_numpy() * (days > 0), days.index)
        steady = [name for name, each in summary.appliances.items() if name not in rare and not is_seasonal(each)]
        gone = {name: _STOPPED for name in steady if name in stopped}
        return Year(True, weights, gone, dict.fromkeys(rare, min(1, 24 * DAYS_A_YEAR / summary.hours)))
    used = [name for name in summary.habits if summary.kwh[name]]
    reasons = {name: _why_not(summary, name, name in rare, name in stopped) for name in used}
    left_out = {name: reason for name, reason in reasons.items() if reason}
    return Year(False, (days > 0) * DAYS_A_YEAR / days.sum(), left_out, {})


def is_seasonal(appliance: Appliance) -> bool:
    if appliance.kind:
        return appliance.kind in ("heat_pump", "heater")
    return bool(_SEASONAL.search(appliance.name.lower().replace("_", " ")))


def has_stopped(summary: Summary, name: str) -> bool:
    last = _clock(summary, summary.runs[name].ends_s[-1:])[0]
    return _is_long_silence(summary, name, summary.by_day.index > last)


def _began_late(summary: Summary, name: str) -> bool:
    first = _clock(summary, summary.runs[name].starts_s[:1])[0]
    return _is_long_silence(summary, name, summary.by_day.index < first.normalize())


def _is_long_silence(summary: Summary, name: str, dates: NDArray[np.bool_]) -> bool:
    """Whether these dates hold weeks of readings, and far more than the appliance otherwise pauses for."""
    runs, silence_s = summary.runs[name], HOUR_S * summary.hours_by_day[dates].sum()
    pauses_s = runs.starts_s[1:] - runs.ends_s[:-1]
    return bool(silence_s > max(_LEAST_SILENCE_S, 3 * np.quantile(pauses_s, 0.99) if len(pauses_s) else 0))


def _why_not(summary: Summary, name: str, is_rare: bool, is_stopped: bool) -> str:
    appliance, habit = summary.appliances[name], summary.habits[name]
    if is_seasonal(appliance):
        return "it depends on the season"
    if is_rare:
        return "it ran on too few days"
    if is_stopped:
        return _STOPPED
    if habit and _began_late(summary, name):
        return "it was not seen in the first weeks"
    is_like_heating = (
        habit is not None
        and habit.typical.watts.mean() >= _LIKE_HEATING_W
        and habit.running_s >= _LIKE_HEATING_SHARE * summary.hours * HOUR_S
    )
    return "it may be heating or cooling" if appliance.basis == Basis.UNKNOWN and is_like_heating else ""


def _is_rare(summary: Summary, name: str) -> bool:
    """A fridge shows its rate in a day, and a washing machine only on its third day of washing."""
    habit = summary.habits[name]
    if habit is None or habit.running_s > summary.hours * HOUR_S / 4:
        return False
    return _clock(summary, summary.runs[name].starts_s).normalize().nunique() < _LEAST_DAYS_RUN


def _clock(summary: Summary, times_s: Seconds) -> pd.DatetimeIndex:
    return pd.to_datetime(times_s, unit="s", utc=True).tz_convert(summary.start.tz).tz_localize(None)
