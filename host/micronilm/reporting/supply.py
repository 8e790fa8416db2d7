"""Where the home's power came from, and where the panels' went.

At each reading the sun serves the home first, then the battery, and the rest is exported. Every part of the mains takes
the same mix of sun, battery and grid.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.reporting.timeline import Timeline, TimelineBuilder
from micronilm.table.flows import (
    BATTERY,
    BOTH_WAYS,
    GRID,
    NEGLIGIBLE_SHARE,
    SOLAR,
    carried_names,
    in_and_out,
    lacks_solar,
    solar_is_estimated,
)
from micronilm.table.spans import Floats, Spans
from micronilm.table.units import JOULES_PER_KWH, QUARTER_S

SUN = ("made", "sun_used", "sun_stored", "sun_exported")  # the first is the sum of the others
MIX = ("from_sun", "from_battery", "from_grid")  # they add up to the mains
FLOWS = (*SUN, *MIX, "imported", "exported", "charged_from_grid", "discharged")
IMPORTED, EXPORTED = range(2)  # the series of `Supply.metered`


@dataclass(frozen=True)
class Supply:
    """The frames have the rows of the summary's `by_quarter`, in kWh."""

    flows: pd.DataFrame
    from_grid: pd.DataFrame  # by each part
    from_battery: pd.DataFrame
    known_s: Floats  # in which the flows are known
    metered: Timeline  # in finer steps
    is_estimated: bool = False  # the sun, and so the home's use
    lacks_solar: bool = False  # so the mains is only what was imported

    @cached_property
    def kwh(self) -> "pd.Series[float]":
        return self.flows.sum()

    def has(self, flow: str) -> bool:
        """Whether there is more of it than a clamp's noise, and it is known."""
        is_known = not self.lacks_solar or flow not in (*SUN, *MIX)
        return is_known and bool(self.kwh[flow] > NEGLIGIBLE_SHARE * self.kwh[list(MIX)].sum())


def all_imported(by_quarter: pd.DataFrame, seconds: Floats, mains: Timeline) -> Supply:
    """Of a table with no flows."""
    flows = pd.DataFrame(0.0, by_quarter.index, list(FLOWS))
    flows["from_grid"] = flows["imported"] = by_quarter["mains"].to_numpy()
    parts = by_quarter.drop(columns="mains")
    return Supply(flows, parts, parts * 0, seconds, Timeline(mains.origin_s, mains.step_s, mains.sums * [[1], [0]]))


class SupplyBuilder:
    def __init__(self, first: pd.DataFrame, period_s: int, parts: list[str]) -> None:
        self._parts, self._names, first_s = parts, carried_names(first), int(first["time"].iloc[0])
        self._is_estimated, self._lacks_solar = solar_is_estimated(first), lacks_solar(first)
        self._sources = ["from_grid", "from_battery"] if BATTERY in self._names else ["from_grid"]
        self._quarters = TimelineBuilder(first_s, QUARTER_S, 1 + len(FLOWS) + len(self._sources) * len(parts))
        self._metered = TimelineBuilder(first_s, max(period_s, 60), 2)

    def add(self, rows: Spans, mains_w: Floats, parts_w: Floats) -> Floats:
        """`rows` holds the table's flows. Returns what the panels made."""
        is_known = np.isfinite(rows.watts).all(axis=0)
        flows_w = _split(mains_w * is_known, dict(zip(self._names, np.where(is_known, rows.watts, 0), strict=True)))
        total_w = parts_w.sum(axis=0)
        shares = parts_w / np.where(total_w > 0, total_w, 1)
        series = [is_known, *(flows_w[name] for name in FLOWS), *(shares * flows_w[name] for name in self._sources)]
        self._quarters.add(Spans(rows.starts_s, rows.ends_s, np.vstack(series)))
        self._metered.add(Spans(rows.starts_s, rows.ends_s, np.stack([flows_w["imported"], flows_w["exported"]])))
        return flows_w["made"]

    def finished(self, seen: NDArray[np.bool_], index: pd.Index) -> Supply:
        """For the quarters of an hour that have readings."""
        sums = self._quarters.finished().sums[:, seen]
        flows, drawn = np.split(sums[1:] / JOULES_PER_KWH, [len(FLOWS)])
        by_part = [pd.DataFrame(each.T, index, self._parts) for each in np.split(drawn, len(self._sources))]
        from_grid, from_battery, *_ = *by_part, by_part[0] * 0
        frame, metered = pd.DataFrame(flows.T, index, list(FLOWS)), self._metered.finished()
        return Supply(frame, from_grid, from_battery, sums[0], metered, self._is_estimated, self._lacks_solar)


def _split(mains_w: Floats, given_w: dict[str, Floats]) -> dict[str, Floats]:
    """The meter is believed first, so the sums hold even where an inverter lags behind it."""
    grid_w, battery_w = given_w[GRID], given_w.get(BATTERY, np.zeros_like(mains_w))
    made = given_w.get(SOLAR, mains_w - grid_w - battery_w).clip(min=0)
    imported, exported = in_and_out(grid_w, given_w.get(BOTH_WAYS, 0))
    discharged, charged = battery_w.clip(min=0), -battery_w.clip(max=0)
    charged_from_grid = np.minimum(imported, charged - (made - mains_w).clip(0, charged))
    from_grid = np.minimum(imported - charged_from_grid, mains_w)
    from_battery = (mains_w - from_grid - made).clip(0, discharged)
    sun_stored = np.minimum(charged - charged_from_grid, made)
    sun_exported = (exported - (discharged - from_battery)).clip(0, made - sun_stored)
    sun = made, made - sun_stored - sun_exported, sun_stored, sun_exported
    mix = mains_w - from_grid - from_battery, from_battery, from_grid
    return dict(zip(FLOWS, (*sun, *mix, imported, exported, charged_from_grid, discharged), strict=True))
