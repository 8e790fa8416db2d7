"""Lists, counts and times in words, for messages and pages."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import SupportsInt

_MOST_LISTED = 12


def listed(names: Iterable[str]) -> str:
    quoted = [repr(name) for name in dict.fromkeys(names)]
    rest = f" and {len(quoted) - _MOST_LISTED} more" if len(quoted) > _MOST_LISTED else ""
    return ", ".join(quoted[:_MOST_LISTED]) + rest


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if int(count) == 1 else 's'}"


def duration(seconds: float) -> str:
    for unit, unit_s, least in (("day", 86_400, 2), ("hour", 3600, 2), ("minute", 60, 2)):
        if seconds >= least * unit_s or (seconds and seconds % unit_s == 0):
            return counted(round(seconds / unit_s), unit)
    return counted(round(seconds), "second")


def moment(time_s: float) -> str:
    return f"{datetime.fromtimestamp(0, UTC) + timedelta(seconds=float(time_s)):%Y-%m-%d %H:%M:%S}"
