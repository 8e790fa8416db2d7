"""From what passes the meter to the flows and what the house uses: generation is added back, and false readings go."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.importing.channel import Channel
from micronilm.importing.choosing import NAMES_IMPORT, NAMES_USE, Choice, Sum, finest, flat, keys_of, terms_of
from micronilm.importing.joining import Grid
from micronilm.importing.layouts.catalogue import Role, fits
from micronilm.importing.notes import Notes
from micronilm.importing.options import ConvertOptions, NeedsFlag
from micronilm.importing.power import PowerReader
from micronilm.importing.text.numbers import Floats
from micronilm.table import inverter
from micronilm.table.flows import (
    BATTERY,
    BOTH_WAYS,
    GRID,
    NEGLIGIBLE_SHARE,
    NOISE_W,
    SOLAR,
    grid_of,
    lacks_solar,
    mains_of,
    sends_power_out,
)
from micronilm.table.spans import Spans
from micronilm.table.sunshine import HIDDEN_BY_DAY, glimpses, stands_in_sunshine, vanishes_by_day
from micronilm.table.units import JOULES_PER_KWH
from micronilm.wording import counted, listed
from nilmcore.limits import MOST_WATTS

_MOST_SPIKES_SHARE = 0.002  # of the rows
_LEAST_BILLED_KWH = 0.01
_NAMES_PHASE = r".*\b(phase \w|leg \w|l[123]|[abc]|wh [12])\b.*"
_NAMES_BATTERY = r".*\b(batter(y|ies|ie|ij)|powerwall|akku|accu|\w*speicher|storage)\b.*"
_LACKS_SOLAR = (
    "The meter exports and no generation is given, so the table keeps its signed `grid`, and has no `mains`. "
    "--generation adds the inverter's output, and --import-only counts only what is drawn."
)


@dataclass
class Supply:
    """Watts for each of the table's rows, NaN where they are not known."""

    mains_w: NDArray[Any]
    flows_w: dict[str, Floats]
    origins: dict[str, str]  # of the mains and of each flow, in words
    lacks_solar: bool = False  # so the mains is only a lower bound


@dataclass
class SupplyReader:
    rows: Grid
    choice: Choice
    meter: PowerReader
    options: ConvertOptions
    notes: Notes

    def read(self, metered_w: Floats) -> Supply:
        """`metered_w` is the series that was chosen as the mains: the house's use, or what passes its meter."""
        supply = Supply(metered_w, {}, {"mains": self._describe(self.choice.mains)})
        if self.options.import_only:
            supply.mains_w = self._drawn(self.choice.mains, metered_w)
        elif self._is_whole_house(metered_w):
            self._add_flows(supply)
        elif self.choice.generation:
            self._add_generation(supply)
        else:
            self._keep_export(supply)
        supply.mains_w = _within_limits(supply.mains_w, self.rows.times_s, self.notes)
        return supply

    def _is_whole_house(self, metered_w: Floats) -> bool:
        """Solar monitors call the whole house "consumed", and so do meters their import."""
        choice, mains = self.choice, flat(self.choice.mains)
        if choice.is_table and mains[0].name == "mains":
            return self._table_holds_use(metered_w)
        generation = choice.generation or [[each] for each in choice.unused_generation[:1]]
        if not generation or sends_power_out(metered_w):
            return False
        if all(each.rule.whole_house for each in mains):
            return True
        if not all(fits(NAMES_USE, each.name) and not fits(NAMES_IMPORT, each.name) for each in mains):
            return False
        try:
            return bool(choice.grid) or stands_in_sunshine(metered_w, self._total(generation))
        except NeedsFlag:  # the generation's unit, which matters only if it is to be added
            return False

    def _table_holds_use(self, mains_w: Floats) -> bool:
        """A table's `mains` is the house's use unless it plainly is the meter's. Then its flows are only suggested."""
        choice = self.choice
        solar = [term for term in choice.generation if term[0].name == SOLAR]
        is_import = solar and not choice.grid and inverter.is_only_import(mains_w, self._total(solar))
        if is_import or sends_power_out(mains_w):
            choice.generation, choice.unused_generation = [], flat(choice.generation) + choice.unused_generation
            return False
        return bool(choice.generation or choice.grid)

    def _add_flows(self, supply: Supply) -> None:
        """Beside a mains that is the whole house already."""
        choice = self.choice
        if not choice.is_table:
            self.notes.add("The mains is what the house uses, with its own generation counted already.")
        choice.counts_generation = True
        if choice.is_table or choice.generation:
            self._read_own_supply(supply, choice.generation)
        elif len(sole := terms_of(finest(choice.unused_generation))) == 1:  # of several, one may be the others' sum
            with suppress(NeedsFlag):  # its unit
                self._read_own_supply(supply, sole)
        if choice.grid and choice.is_table:
            supply.flows_w[GRID], supply.origins[GRID] = self._total(choice.grid), self._describe(choice.grid)
            self._keep_both_ways(supply, choice.grid, supply.flows_w[GRID])
            supply.lacks_solar = lacks_solar(pd.DataFrame({"mains": supply.mains_w, **supply.flows_w}))
        elif supply.flows_w:
            supply.flows_w[GRID] = grid_of(supply.mains_w, supply.flows_w)
            supply.origins[GRID] = "the mains, less what is generated"
            with suppress(NeedsFlag):
                if choice.grid and choice.export:
                    self._read_grid(supply, self._total(choice.grid), choice.grid)

    def _add_generation(self, supply: Supply) -> None:
        choice, times_s = self.choice, self.rows.times_s
        choice.counts_generation = True
        self._read_own_supply(supply, choice.generation)
        self._read_grid(supply, supply.mains_w, choice.mains)
        if BATTERY not in supply.flows_w and vanishes_by_day(times_s, np.abs(supply.flows_w[GRID])):
            self.notes.add(inverter.NEVER_EXPORTS)
        supply.mains_w, supply.origins["mains"] = mains_of(supply.flows_w), "the sum of the flows"
        if np.isnan(supply.mains_w).all():
            raise NeedsFlag("the generation and the mains have no time in common; check --generation and --timezone")
        if unknown := np.count_nonzero(np.isnan(supply.mains_w) & np.isfinite(supply.flows_w[GRID])):
            self.notes.add(f"The generation is not known in {counted(unknown, 'row')}, so those are gaps.")
        if SOLAR not in supply.flows_w and sends_power_out(supply.mains_w):
            self._do_without_solar(supply)
        elif inverter.falls_short(supply.mains_w):
            raise NeedsFlag(
                f"even with the generation, the mains falls to {self._lowest(supply.mains_w)}; "
                "check its --unit and clock, and give --generation once for each inverter and battery"
            )

    def _keep_export(self, supply: Supply) -> None:
        """With no generation. Whoever names the import with --mains gets just that, with a warning."""
        choice, metered_w = self.choice, supply.mains_w
        is_grid = choice.is_table and choice.mains[0][0].name == GRID
        if sends_power_out(metered_w):
            first = choice.mains[0][0]
            is_supply = first.rule.role == Role.GENERATION or _is_battery(first)
            is_no_grid = (first.layout.is_table and not is_grid or is_supply) and not self.options.mains
            if is_no_grid or choice.unused_generation or inverter.never_draws(metered_w):
                raise _generation_needed(f"the mains is negative, down to {self._lowest(metered_w)}", _labels(choice))
        elif choice.export and choice.mains_is_named and not self.options.export:
            self._warn_of_export()
            choice.export = []
        self._read_grid(supply, metered_w, choice.mains)
        hides_export = BOTH_WAYS in supply.flows_w and lacks_solar(pd.DataFrame(supply.flows_w))
        if sends_power_out(supply.flows_w[GRID]) or hides_export or self._exports(metered_w):
            if choice.unused_generation:
                exports = listed(channel.name for channel in flat(choice.export))
                most_w = np.nanmax(np.abs(self._total(choice.export)))
                raise _generation_needed(f"up to {most_w:,.0f} W flows out to the grid ({exports})", _labels(choice))
            supply.mains_w = supply.flows_w[GRID]
            self._do_without_solar(supply)
        elif not is_grid:
            supply.flows_w.clear()
        if choice.unused_generation:
            self.notes.add(
                f"If the mains is what passes the meter, it lacks what {listed(_labels(choice))} "
                "supplies to the house; --generation adds that back."
            )

    def _do_without_solar(self, supply: Supply) -> None:
        supply.mains_w, supply.lacks_solar = supply.mains_w.clip(min=0), True
        self.notes.add(_LACKS_SOLAR)

    def _exports(self, import_w: Floats) -> bool:
        export_w = np.abs(self._total(self.choice.export)) if self.choice.export else np.zeros(0)
        return bool(export_w[export_w > NOISE_W].sum() > NEGLIGIBLE_SHARE * np.nansum(import_w))

    def _warn_of_export(self) -> None:
        exports = flat(self.choice.export)
        if any(len(np.unique(values[np.isfinite(values)])) > 1 for values in (each.read().values for each in exports)):
            names = listed(channel.name for channel in exports)
            self.notes.add(f"Power also flows out ({names}), so the mains lacks what is generated; see --export.")

    def _read_grid(self, supply: Supply, import_w: Floats, imports: Sum) -> None:
        exports = [term for term in self.choice.export if not _is_battery(term[0])]
        supply.flows_w[GRID], supply.origins[GRID] = import_w, self._describe(imports)
        if exports:
            export_w = np.nan_to_num(self._total(exports))
            supply.flows_w[GRID] = import_w + (export_w if export_w.sum() < 0 else -export_w)
            supply.origins[GRID] += f", less {self._describe(exports)}"
        # The supplier's meter sets one phase's export against another's import.
        if not (len(imports) > 1 and all(fits(_NAMES_PHASE, term[0].name) for term in imports)):
            self._keep_both_ways(supply, imports, import_w)

    def _keep_both_ways(self, supply: Supply, imports: Sum, import_w: Floats) -> None:
        if (drawn_w := self._drawn(imports, import_w)) is supply.flows_w[GRID]:
            return
        both_w = np.fmax(drawn_w - supply.flows_w[GRID].clip(min=0), 0)
        if both_w.sum() * self.rows.period_s > _LEAST_BILLED_KWH * JOULES_PER_KWH:
            supply.flows_w[BOTH_WAYS] = both_w
            supply.origins[BOTH_WAYS] = "what was both imported and exported within one row"

    def _drawn(self, imports: Sum, import_w: Floats) -> Floats:
        """With the import that a longer row sets against an export."""

        def inwards(channel: Channel) -> Spans:
            spans = self.meter.spans(channel, is_mains=True)
            return replace(spans, watts=spans.watts.clip(min=0))

        if self.options.period_s and len(imports) == 1:
            import_w = self.rows.total(imports, inwards)
        if self.choice.both_ways:
            import_w = import_w.clip(min=0) + np.fmax(self._total(self.choice.both_ways), 0)
        return import_w

    def _read_own_supply(self, supply: Supply, generation: Sum) -> None:
        """A battery is told from panels by its name, or since it takes power too."""
        times_s, names = self.rows.times_s, dict[str, list[Channel]]()
        for term in generation:
            watts = self._total([term])
            if self.choice.is_table and np.isnan(watts).all():
                self.notes.add(f"Left out {term[0].name!r}, which is empty.")
                continue
            is_battery = _is_battery(term[0]) or term[0].name != SOLAR and inverter.goes_both_ways(watts)
            flow = BATTERY if is_battery else SOLAR
            if not (self.choice.is_table and self.choice.grid):  # which is whole as it stands
                if flow == SOLAR and inverter.counts_below_zero(watts):
                    self.notes.add(f"{term[0].name!r} is counted below zero, so its sign was turned.")
                watts = (inverter.held_briefly if is_battery else inverter.as_solar)(times_s, watts)
            supply.flows_w[flow] = supply.flows_w.get(flow, 0) + watts
            names.setdefault(flow, []).extend(term)
        supply.origins |= {flow: self._describe([channels]) for flow, channels in names.items()}
        if charging := [term for term in self.choice.export if _is_battery(term[0])]:
            supply.flows_w[BATTERY] = supply.flows_w.get(BATTERY, 0) - np.abs(np.nan_to_num(self._total(charging)))
            supply.origins[BATTERY] = f"{supply.origins.get(BATTERY, 'nothing')}, less {self._describe(charging)}"

    def _total(self, terms: Sum) -> Floats:
        return self.rows.total(terms, self.meter.spans)

    def _describe(self, terms: Sum) -> str:
        return self.meter.describe(keys_of(terms))

    def _lowest(self, watts: Floats) -> str:
        row = np.nanargmin(watts)
        return f"{watts[row]:,.0f} W at {self.notes.moment(self.rows.times_s[row])}"


def judge_sunshine(
    supply: Supply, grid: Grid, choice: Choice, generated: list[str], options: ConvertOptions, notes: Notes
) -> None:
    """A mains that vanishes by day is only the import. `generated` are series that look like solar power."""
    if supply.lacks_solar and generated:
        raise _generation_needed("power flows out to the grid", generated)
    rows = glimpses(grid.times_s)
    is_explained = choice.counts_generation or options.import_only or supply.lacks_solar
    if is_explained or not vanishes_by_day(grid.times_s[rows], supply.mains_w[rows]):
        return
    if (suspects := _labels(choice) + generated) and not choice.mains_is_named:
        raise _generation_needed("the mains sits at 0 W for hours of the day", suspects)
    notes.add(HIDDEN_BY_DAY)


def _is_battery(channel: Channel) -> bool:
    return channel.rule.battery or not channel.layout.states_roles and fits(_NAMES_BATTERY, channel.label)


def _labels(choice: Choice) -> list[str]:
    return [channel.label for channel in choice.unused_generation]


def _generation_needed(fault: str, suspects: list[str]) -> NeedsFlag:
    perhaps = f" (perhaps {listed(suspects)})" if suspects else ""
    return NeedsFlag(
        f"{fault}, which means solar, a battery or a reversed clamp. Name the generation with --generation COLUMN"
        f"{perhaps} to add it back, or count only what is drawn with --import-only. In a table, a column that exports "
        "is called `grid`"
    )


def _within_limits(mains_w: Floats, times_s: Floats, notes: Notes) -> Floats:
    """Below zero becomes zero, and a rare reading past the limit becomes unknown."""
    spikes = mains_w > MOST_WATTS
    if spikes.any():
        what = f"{counted(spikes.sum(), 'row')} above the limit of {MOST_WATTS:,} W"
        first = f"first {mains_w[spikes][0]:,.0f} W at {notes.moment(times_s[spikes][0])}"
        if spikes.mean() > _MOST_SPIKES_SHARE:
            raise NeedsFlag(f"the mains has {what}, {first}; check --unit, or give a coarse counter a longer --period")
        notes.add(f"Dropped {what}, {first}.")
    if negative := np.count_nonzero(mains_w < 0):
        notes.add(f"The mains is below zero in {counted(negative, 'row')}, down to {np.nanmin(mains_w):,.0f} W: now 0.")
    mains_w = mains_w.clip(min=0)
    mains_w[spikes] = np.nan
    return mains_w
