"""What a conversion has to say. It is held back until the end, so that a refusal stays one message."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import SupportsInt

_MOST_LISTED = 12


class Notes:
    def __init__(self) -> None:
        self._lines: dict[str, None] = {}

    def add(self, line: str) -> None:
        self._lines[line] = None  # a column that is read twice says its piece once

    def lines(self) -> list[str]:
        return list(self._lines)


def listed(names: Iterable[str]) -> str:
    quoted = [repr(name) for name in dict.fromkeys(names)]
    rest = f" and {len(quoted) - _MOST_LISTED} more" if len(quoted) > _MOST_LISTED else ""
    return ", ".join(quoted[:_MOST_LISTED]) + rest


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if int(count) == 1 else 's'}"


def duration(seconds: float) -> str:
    for size_s, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size_s:
            return f"{round(seconds / size_s, 1):g} {unit}"
    return f"{seconds:.0f} s"


def moment(time_s: float) -> str:
    return f"{datetime.fromtimestamp(0, UTC) + timedelta(seconds=float(time_s)):%Y-%m-%d %H:%M:%S}"
