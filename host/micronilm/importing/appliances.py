"""The table's appliance columns, from plugs and from on/off labels, on the mains' clock."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from micronilm.importing.channel import Channel
from micronilm.importing.choosing import Sum
from micronilm.importing.joining import Grid, load_of
from micronilm.importing.notes import Notes
from micronilm.importing.offset import find_offset_s
from micronilm.importing.power import PowerReader
from micronilm.importing.switches import watts_of_switches
from micronilm.importing.text.numbers import Floats
from micronilm.table.flows import sends_power_out
from micronilm.table.inverter import could_supply
from micronilm.table.spans import Spans
from micronilm.table.sunshine import glimpses, looks_generated
from micronilm.table.units import QUARTER_S
from micronilm.wording import counted
from nilmcore.limits import MOST_WATTS

_MOST_DISAGREEMENT = 0.05  # between two registers of one thing, which round differently
_LEAST_COMPARED_ROWS = 6
_SWITCH_WEIGHT_W = 500  # beside plugs, in the search for a clock offset

Tenths = NDArray[np.float32]


def in_tenths(watts: Floats) -> Tenths:
    """Tenths of a watt, which 32 bits hold. Uses up `watts`."""
    tenths = watts.round(1, out=watts).astype(np.float32)
    tenths += 0  # turns -0.0 into 0.0
    return tenths


@dataclass(frozen=True)
class ApplianceReader:
    grid: Grid
    mains_w: Tenths  # NaN in the grid's rows that the table leaves out
    meter: PowerReader
    notes: Notes

    def offset_s(self, source: Path, channels: list[Channel]) -> int:
        """What to add to the times of these channels, which share a clock that is not the mains'."""
        loads = [self._as_load(channel) for channel in channels]
        from_s = min(spans.starts_s[0] for spans in loads)
        offset_s = find_offset_s(self.grid.times_s, self.mains_w, self.grid.period_s, partial(load_of, loads), from_s)
        if offset_s:
            verdict = f"is {abs(offset_s):,} s {'behind' if offset_s > 0 else 'ahead of'} the mains' and was corrected"
        else:
            verdict = "could not be checked against the mains'" if offset_s is None else "agrees with the mains'"
        self.notes.add(f"{source.name}: its clock {verdict}; --offset sets the seconds to add.")
        return offset_s or 0

    def columns(self, appliances: dict[str, Sum]) -> dict[str, Tenths]:
        """Empties `appliances` as it goes, so that a column's cells are freed once its watts are there."""
        kept = np.isfinite(self.mains_w)
        columns, switches = {}, []
        for name in list(appliances):
            terms = appliances.pop(name)
            watts, first = self.grid.total(terms, self.meter.spans), terms[0][0]
            watts = watts if kept.all() else watts[kept]
            if np.isnan(watts).all() and first.path != self.grid.own_rows_of:
                self.notes.add(f"Left out {name!r}, which has no reading while the mains has.")
            elif self.meter.is_switch(first) and np.nanmin(watts) > 0:
                self.notes.add(f"Left out {name!r}, which is never off, so the mains does not show what it draws.")
            elif self.meter.is_switch(first):
                columns[name] = watts.clip(max=1).astype(np.float32)
                switches.append(name)
            elif self._is_generation_below_zero(watts, kept):
                self.notes.add(f"Left out {name!r}, which is below zero while the sun shines, as solar power is.")
            else:
                columns[name] = in_tenths(watts if name == "other" else self._mended(name, watts))
            del watts
        if switches:
            columns |= watts_of_switches(columns, switches, self.mains_w[kept], self.grid.period_s)
            columns |= {name: in_tenths(columns[name].astype(np.float64)) for name in switches}
        return columns

    def take_out_generated(self, columns: dict[str, Tenths], exporting_w: Tenths | None) -> list[str]:
        """Removes the columns that are solar power or its export under another name, and gives their names.

        `exporting_w` is the grid, if it has an export that nothing accounts for.
        """
        kept = np.isfinite(self.mains_w)
        times_s = self.grid.times_s[kept]
        rows = glimpses(times_s)
        times_s, mains_w = times_s[rows], self.mains_w[kept][rows]
        names = [name for name, watts in columns.items() if looks_generated(times_s, watts[rows], mains_w)]
        names = [name for name in names if exporting_w is None or could_supply(columns[name][rows], exporting_w[rows])]
        for name in names:
            del columns[name]
            self.notes.add(
                f"Left out {name!r}, which follows the sun and passes the mains, as solar power or its export does; "
                "--appliance keeps it."
            )
        return names

    def take_out_registers(self, appliances: dict[str, Sum], mains: Sum) -> None:
        """Removes the series of a meter's download that count the mains or one of its tariffs again, in any unit."""
        beside = [name for name, terms in appliances.items() if terms[0][0].path == mains[0][0].path]
        if not (beside and mains[0][0].layout.guess_roles and self.grid.period_s >= QUARTER_S):
            return
        parts_w = [self.grid.total(terms, self.meter.spans) for terms in [mains, *([term] for term in mains)]]
        for name in beside:
            watts = self.grid.total(appliances[name], self.meter.spans)
            # A register may be read at its interval's start or at its end.
            if any(_agree(np.roll(watts, rows), part_w) for rows in (-1, 0, 1) for part_w in parts_w):
                del appliances[name]
                self.notes.add(f"Left out {name!r}, which counts the mains over again; --appliance keeps it.")

    def _as_load(self, channel: Channel) -> Spans:
        spans = self.meter.spans(channel)
        return replace(spans, watts=spans.watts * _SWITCH_WEIGHT_W) if self.meter.is_switch(channel) else spans

    def _is_generation_below_zero(self, watts: Floats, kept: NDArray[np.bool_]) -> bool:
        if not sends_power_out(watts) or np.nanmax(watts) > -np.nanmin(watts) / 20:
            return False
        return looks_generated(self.grid.times_s[kept], watts, np.zeros_like(watts))

    def _mended(self, name: str, watts: Floats) -> Floats:
        if sends_power_out(watts):
            self.notes.add(f"{name!r} falls to {np.nanmin(watts):,.0f} W, which counts as 0; is its clamp reversed?")
        if spikes := np.count_nonzero(watts > MOST_WATTS):
            self.notes.add(f"{name!r} is above {MOST_WATTS:,} W in {counted(spikes, 'row')}, which count as not known.")
        watts[watts > MOST_WATTS] = np.nan
        watts[watts < 0] = 0
        return watts


def _agree(one_w: Floats, other_w: Floats) -> bool:
    both = np.isfinite(one_w + other_w)
    one_w, other_w = one_w[both], other_w[both]
    if len(one_w) < _LEAST_COMPARED_ROWS or not one_w.sum():
        return False
    # Two level series are always in proportion, so a scale counts only where the meter's ups and downs show it.
    varies = np.abs(other_w - other_w.mean()).sum() > 4 * _MOST_DISAGREEMENT * other_w.sum()
    scale = other_w.sum() / one_w.sum() if varies else 1
    return bool(np.abs(scale * one_w - other_w).sum() < _MOST_DISAGREEMENT * other_w.sum())
