"""One part's hours, as a statistic. Home Assistant keeps running sums, so a revised hour changes all that follow it."""

import asyncio
import math
from collections.abc import Mapping

from micronilm.service.links import Down
from micronilm.service.sources.websocket import Connection, iso_time
from micronilm.table.units import HOUR_S, LATEST_S

SOURCE = "micronilm"

_NO_MEAN = 0
_CHECKED_HOURS = 48
_ROWS_AT_ONCE = 2000
_STORED_WITHIN_S, _LOOK_S = 120, 0.2
_DECIMALS = 4


async def write_sums(
    connection: Connection, statistic: str, name: str, hours_wh: Mapping[int, float], *, checks_all: bool
) -> None:
    """Writes what Home Assistant lacks or has otherwise, and returns once that is stored.

    Unless it `checks_all`, it looks at the last two days, and further only if those begin wrong.
    """
    first = 0 if checks_all else max(hours_wh) - _CHECKED_HOURS
    theirs = await _stored(connection, statistic, first)
    changes = _changes(hours_wh, theirs, first)
    if first and changes and min(changes) <= min(theirs, default=math.inf):
        changes = _changes(hours_wh, await _stored(connection, statistic, 0), 0)
    metadata = {"source": SOURCE, "statistic_id": statistic, "name": name, "has_sum": True, "mean_type": _NO_MEAN}
    metadata |= {"unit_class": "energy", "unit_of_measurement": "kWh"}
    rows = [{"start": iso_time(hour * HOUR_S), "state": kwh, "sum": kwh} for hour, kwh in changes.items()]
    for at in range(0, max(len(rows), 1), _ROWS_AT_ONCE):  # with no rows, it still gives the name
        await connection.ask("recorder/import_statistics", metadata=metadata, stats=rows[at : at + _ROWS_AT_ONCE])
    if changes:
        await _until_stored(connection, statistic, *changes.popitem())


def _changes(hours_wh: Mapping[int, float], theirs: Mapping[int, float], first: int) -> dict[int, float]:
    """Sums from the first hour of use. An hour that only Home Assistant has is left with no use."""
    changes, total_wh = {}, 0.0
    for hour in sorted({*hours_wh, *theirs}):
        total_wh += hours_wh.get(hour, 0)
        if hour >= first and (total_wh or hour in theirs) and not _is_same(total_wh / 1000, theirs.get(hour)):
            changes[hour] = round(total_wh / 1000, _DECIMALS)
    return changes


async def _stored(connection: Connection, statistic: str, first: int) -> dict[int, float]:
    rows = await connection.statistics(statistic, HOUR_S, first * HOUR_S, LATEST_S, {"energy": "kWh"}, ["sum"])
    return {since_s // HOUR_S: row["sum"] for since_s, row in rows.items()}


async def _until_stored(connection: Connection, statistic: str, hour: int, kwh: float) -> None:
    """An import is only queued. What is read back before it is done would mislead the next revision."""
    for _ in range(round(_STORED_WITHIN_S / _LOOK_S)):
        if _is_same(kwh, (await _stored(connection, statistic, hour)).get(hour)):
            return
        await asyncio.sleep(_LOOK_S)
    raise Down("Home Assistant does not store the statistics; look for the recorder in its log")


def _is_same(kwh: float, stored_kwh: float | None) -> bool:
    return stored_kwh is not None and abs(kwh - stored_kwh) < 10**-_DECIMALS
