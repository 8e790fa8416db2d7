"""Lists, counts, times and energies in words, for messages and pages."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import SupportsInt

_MOST_LISTED = 12
_PLAIN_NAMES = {"always_on": "Always on", "other": "Everything else"}


def listed(names: Iterable[str]) -> str:
    quoted = [repr(name) for name in dict.fromkeys(names)]
    rest = f" and {len(quoted) - _MOST_LISTED} more" if len(quoted) > _MOST_LISTED else ""
    return ", ".join(quoted[:_MOST_LISTED]) + rest


def label(name: str) -> str:
    """`washing_machine` reads better as "Washing machine". Any name that a person styled stays as it is."""
    if name in _PLAIN_NAMES:
        return _PLAIN_NAMES[name]
    return name.replace("_", " ").capitalize() if re.fullmatch(r"[a-z][a-z0-9_]{2,}", name) else name


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if int(count) == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, unit_s in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * unit_s or seconds == unit_s:
            return counted(round(seconds / unit_s), unit)
    return counted(round(seconds), "second")


def moment(time_s: float, zone: tzinfo = UTC) -> str:
    utc = datetime.fromtimestamp(0, UTC) + timedelta(seconds=float(time_s))
    return f"{utc.astimezone(zone):%Y-%m-%d %H:%M:%S}"


def _three_digits(value: float) -> str:
    """Whole from 100 up; below that, about three digits."""
    return f"{value:,.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"


def energy(kwh: float) -> str:
    return _with_unit(f"{1000 * kwh:.0f}", "Wh") if kwh < 0.0995 else _with_unit(_three_digits(kwh), "kWh")


def power(watts: float) -> str:
    return _with_unit(f"{watts:.0f}", "W") if watts < 999.5 else _with_unit(f"{watts / 1000:.1f}", "kW")


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def how_often(runs: int, days: float) -> str:
    """A rate over the shortest span in which there is about one run, or the plain count if that says more."""
    for span, span_days in (("day", 1), ("week", 7), ("month", 30.4)):
        if days >= span_days and runs * span_days / days >= 0.95:
            return f"{_times(round(runs * span_days / days))} a {span}"
    return f"{_times(runs)} in all"


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _with_unit(figure: str, unit: str) -> str:
    return f"{figure}\N{NO-BREAK SPACE}{unit}"
