"""The home's use in Home Assistant's statistics, which reach back to before its oldest states."""

import json
from array import array
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from micronilm.service.history import MAINS, UNKNOWN, History, Mean
from micronilm.service.readings.seconds import Sum, flows_of
from micronilm.service.readings.series import WATTS_IN, WH_IN, Flows, Role, Series
from micronilm.service.sources.websocket import Connection
from micronilm.table.inverter import MOST_IDLE_W
from micronilm.table.units import DAY_S, HOUR_S, JOULES_PER_WH

_REACH_S = 3653 * DAY_S  # ten years
_FIVE_MINUTES_S = 300
_COMPARED_HOURS, _FEWEST_COMPARED_HOURS = 72, 3
_ALIKE = 0.1  # a clamp and the supplier's meter may differ by this share
_COUNTERS = {
    "grid": {"stat_energy_from": Role.GRID, "stat_energy_to": Role.EXPORT},
    "solar": {"stat_energy_from": Role.SOLAR},
    "battery": {"stat_energy_from": Role.BATTERY, "stat_energy_to": Role.CHARGE},
}


class _Meter(NamedTuple):
    """Some statistics that add up to the home's use."""

    units: Mapping[Series, str]
    converted: Mapping[str, str]  # the units to ask for; otherwise each comes in its entity's own


async def means_for_gaps(
    connection: Connection, units: Mapping[Series, str], history: History, now_s: int
) -> list[Mean]:
    """For each day or more that has neither readings nor means yet. `units` are those of the source's entities.

    An hour comes from their five-minute statistics, or the Energy dashboard's counters, or else their hourly ones.
    """
    hours = history.hours(MAINS, now_s)
    edges_s = [(now_s - _REACH_S) // HOUR_S * HOUR_S, *(hour * HOUR_S for hour in hours), now_s // HOUR_S * HOUR_S]
    gaps = [(since_s, last_s + HOUR_S) for since_s, last_s in pairwise(edges_s) if last_s - since_s > DAY_S]
    if not (gaps := [gap for gap in gaps if not history.has_means(gap[0] + HOUR_S, gap[1] - HOUR_S)]):
        return []
    own, means = _Meter(units, {}), list[Mean]()
    dashboard = await _dashboards_meter(connection, units, history, hours[-_COMPARED_HOURS:])
    for gap in gaps:
        hourly = await _flows(connection, own, HOUR_S, *gap)
        if dashboard:
            hourly |= await _flows(connection, dashboard, HOUR_S, *gap)
        finer = await _flows(connection, own, _FIVE_MINUTES_S, *gap)
        for hour_s in sorted({*hourly, *(since_s // HOUR_S * HOUR_S for since_s in finer)}):
            starts_s = range(hour_s, hour_s + HOUR_S, _FIVE_MINUTES_S)
            if all(since_s in finer for since_s in starts_s):
                means += (Mean(since_s, _FIVE_MINUTES_S, finer[since_s]) for since_s in starts_s)
            elif hour_s in hourly:
                means.append(Mean(hour_s, HOUR_S, hourly[hour_s]))
    return means


async def _dashboards_meter(
    connection: Connection, units: Mapping[Series, str], history: History, hours: list[int]
) -> _Meter | None:
    """Unless it measures something other than our source does, which may be one flat of a house."""
    sources = (await connection.dashboard())["energy_sources"]
    counters = {
        Series(role, source[key]): "kWh"
        for source in sources
        for key, role in _COUNTERS.get(source["type"], {}).items()
        if source.get(key)
    }
    meter, theirs_wh, ours_wh = _Meter(counters, {"energy": "kWh"}), list[float](), list[float]()
    recent = await _flows(connection, meter, HOUR_S, hours[0] * HOUR_S, (hours[-1] + 1) * HOUR_S) if hours else {}
    for since_s, flows in recent.items():
        if UNKNOWN not in (watts := array("H", history.read(MAINS, [since_s // HOUR_S]))):
            theirs_wh.append(flows.mains)
            ours_wh.append(sum(watts) / HOUR_S)
    if len(ours_wh) >= _FEWEST_COMPARED_HOURS:
        return meter if abs(sum(theirs_wh) - sum(ours_wh)) <= _ALIKE * sum(ours_wh) else None
    return meter if all(json.dumps(series.address) in json.dumps(sources) for series in units) else None


async def _flows(connection: Connection, meter: _Meter, period_s: int, since_s: int, until_s: int) -> dict[int, Flows]:
    """By when each period begins. A counter that begins late is new, but before a sensor of power nothing is known."""
    sums: dict[int, dict[Role, float]] = {}
    first_s, needed = since_s, list[set[int]]()
    for series, unit in meter.units.items():
        rows = await connection.statistics(series.address, period_s, since_s, until_s, meter.converted)
        watts = {
            row_s: each for row_s, row in rows.items() if (each := _watts(series, unit, row, period_s)) is not None
        }
        for row_s, each in watts.items():
            roles = sums.setdefault(row_s, {})
            roles[series.role] = roles.get(series.role, 0) + each
        if unit in WATTS_IN:
            first_s = max(first_s, min(watts, default=until_s))
            needed += [{*watts}] * (series.role is Role.GRID)
    known = (row_s for row_s in sums if row_s >= first_s and all(row_s in phase for phase in needed))
    return {row_s: flows for row_s in known if (flows := _flows_of(sums[row_s]))}


def _watts(series: Series, unit: str, row: Mapping[str, Any], period_s: int) -> float | None:
    if unit in WH_IN:
        watts = None if row.get("change") is None else row["change"] * WH_IN[unit] * JOULES_PER_WH / period_s
    else:
        watts = None if row.get("mean") is None else row["mean"] * WATTS_IN[unit]
        if watts and series.role is Role.GRID and period_s == HOUR_S and row["min"] == row["max"]:
            return None  # a dead sensor's last state goes on in its statistics
    if watts is None:
        return None
    return float(abs(watts) if series.role not in (Role.GRID, Role.BATTERY) else -watts if series.invert else watts)


def _flows_of(watts: Mapping[Role, float]) -> Flows | None:
    grid, export, solar, battery, charge = (watts.get(role, 0) for role in Role)
    total = Sum(grid - export, solar, battery - charge)
    falls_short = total.mains < -MOST_IDLE_W and (Role.SOLAR in watts or Role.BATTERY in watts)
    return flows_of(total) if Role.GRID in watts and not falls_short else None
