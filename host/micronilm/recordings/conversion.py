"""`convert`: recordings in, the table out."""

import codecs
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.errors import MicronilmError
from micronilm.recordings.channels import Channel
from micronilm.recordings.choosing import Sum, choose, flat
from micronilm.recordings.folders import channels_of
from micronilm.recordings.joining import Grid, load_of
from micronilm.recordings.layouts import Role
from micronilm.recordings.mains import generation_needed, sends_power_out, with_generation, within_limits
from micronilm.recordings.notes import Notes, counted, duration, listed
from micronilm.recordings.numbers import Floats
from micronilm.recordings.offset import find_offset
from micronilm.recordings.options import MOST_CELLS, ConvertOptions, NeedsFlag
from micronilm.recordings.power import Wattmeter
from micronilm.recordings.spans import Spans, period_for, rows_for
from micronilm.recordings.summary import origin_of, summary_of
from micronilm.recordings.switches import watts_while_on
from micronilm.recordings.zones import zone_called
from micronilm.units import Quantity, Unit
from nilmcore.limits import MOST_WATTS

_log = logging.getLogger(__name__)

_DEFAULTS = ConvertOptions()
_SWITCH_WEIGHT_W = 500  # beside plugs, in the search for a clock offset
_COARSE_PERIODS = 20

AnyPath = str | PathLike[str]


def convert(paths: AnyPath | Sequence[AnyPath], options: ConvertOptions = _DEFAULTS) -> pd.DataFrame:
    """`time,mains,<appliances>` in unix seconds and watts, from files or folders. What was read goes to the log."""
    notes = Notes()
    _check(options)
    conversion = _Conversion(
        [Path(each) for each in ([paths] if isinstance(paths, str | PathLike) else paths)], options, notes
    )
    table = conversion.table()
    for line in notes.lines() + summary_of(table, conversion.grid.period_s, conversion.origins):
        _log.info("%s", line)
    return table


def _check(options: ConvertOptions) -> None:
    """Refuse a mistyped flag before the long read."""
    if options.timezone:
        zone_called(options.timezone)
    _span_s(options)
    try:
        codecs.lookup(options.encoding)
    except LookupError as error:
        raise NeedsFlag(f"{options.encoding!r} is not an encoding; try --encoding cp1252 or utf-16") from error


def _span_s(options: ConvertOptions) -> tuple[float, float]:
    def moment_s(spelled: str) -> float:
        try:
            stamp = pd.to_datetime(spelled, format="ISO8601")
        except ValueError as error:
            raise NeedsFlag(f"{spelled!r} is not a date; give --since and --until as 2024-01-31") from error
        zone = stamp.tzinfo or zone_called(options.timezone or "UTC")
        return stamp.to_pydatetime().replace(tzinfo=zone).timestamp()

    return moment_s(options.since) if options.since else -np.inf, moment_s(options.until) if options.until else np.inf


class _Conversion:
    def __init__(self, paths: list[Path], options: ConvertOptions, notes: Notes) -> None:
        self._options, self._notes = options, notes
        channels = channels_of(paths, options, notes)
        for source, layout in {channel.source: channel.layout.name for channel in channels}.items():
            notes.add(f"{source.name or source}: read as {layout}.")
        self._choice = choose(channels, options, notes)
        self._generation_names = [channel.name for channel in channels if channel.rule.role == Role.GENERATION]
        self._meter = Wattmeter(channels, options, notes)
        self.origins: dict[str, str] = {}
        self.grid, self._metered_w = self._read_mains()

    def table(self) -> pd.DataFrame:
        mains_w = self._house_w()
        self._align_clocks(mains_w)
        kept = np.isfinite(mains_w)
        if not kept.any():
            names = listed(channel.name for channel in flat(self._choice.mains))
            raise MicronilmError(f"there is no time at which all of {names} have a reading; check the files' dates")
        self.origins["mains"] = origin_of(self._choice.mains, self._meter.measures)
        columns = {"mains": _compact(mains_w[kept])}
        del mains_w
        columns |= self._appliances(kept, columns["mains"])
        table = pd.DataFrame({"time": self.grid.times_s[kept].astype(np.int64), **columns}, copy=False)
        table.attrs["quantity"] = self._quantity()
        return table

    def _read_mains(self) -> tuple[Grid, Floats]:
        options, channels = self._options, flat(self._choice.mains)
        spans = {channel: self._meter.spans(channel, is_mains=True) for channel in channels}
        first, all_spans = channels[0], list(spans.values())
        period_s = options.period_s or period_for(all_spans)
        reshaped = len({channel.path for channel in channels}) > 1 or options.period_s or options.since or options.until
        if first.layout.is_table and not reshaped and not (spans[first].starts_s % 1).any():
            grid = Grid(spans[first].starts_s, period_s, own_rows_of=first.path)
        else:
            grid = Grid(rows_for(all_spans, period_s, *_span_s(options)), period_s)
        if not len(grid.times_s):
            raise NeedsFlag(f"{first.path} has no readings that span any time; check it, and --since and --until")
        if len(grid.times_s) * (2 + len(self._choice.appliances)) > MOST_CELLS:
            raise NeedsFlag(f"the table would pass {MOST_CELLS:,} cells; give a longer --period, or use --appliance")
        self._note_coarse_stretches(spans[first], period_s)
        return grid, grid.total(self._choice.mains, spans.__getitem__)

    def _note_coarse_stretches(self, spans: Spans, period_s: int) -> None:
        lengths_s = spans.ends_s - spans.starts_s
        coarse_s = lengths_s[(lengths_s > max(600, _COARSE_PERIODS * period_s)) & (spans.watts != 0)].sum()
        if coarse_s > lengths_s.sum() / 20:
            self._notes.add(
                f"For {duration(coarse_s)} the mains has readings far apart, so those rows are flat and show no "
                "appliances; --since and --until leave a stretch out."
            )

    def _house_w(self) -> Floats:
        """What the house uses, NaN where that is not known."""
        choice, options, net_w = self._choice, self._options, self._metered_w
        del self._metered_w
        if choice.export and not options.import_only:
            if choice.generation or options.export or not options.mains:
                net_w = net_w - np.nan_to_num(self._total(choice.export))
            elif any(np.nanmax(np.abs(np.diff(each.read().values)), initial=0) for each in flat(choice.export)):
                self._notes.add("This house also exports, so the mains lacks what it generates; see --generation.")
        if choice.generation:
            net_w = with_generation(net_w, self._total(choice.generation), self._notes)
            self._notes.add(f"Added the generation {origin_of(choice.generation, self._meter.measures)} to the mains.")
        if (
            not options.import_only
            and sends_power_out(net_w)
            and not (choice.generation and np.nanmean(net_w < 0) < 0.05)
        ):
            raise generation_needed(net_w, self.grid.times_s, self._generation_names)
        return within_limits(net_w, self.grid.times_s, self._notes)

    def _total(self, terms: Sum) -> Floats:
        return self.grid.total(terms, self._meter.spans)

    def _is_switch(self, channel: Channel) -> bool:
        return self._meter.measures[channel.path, channel.name] is None

    def _align_clocks(self, mains_w: Floats) -> None:
        """Find the offset of each file that holds appliances and none of the mains."""
        channels = [channel for terms in self._choice.appliances.values() for channel in flat(terms)]
        grid, given_s = self.grid, self._options.offset_s
        mains_sources = {channel.source for channel in flat(self._choice.mains)}
        for source in dict.fromkeys(channel.source for channel in channels if channel.source not in mains_sources):
            if given_s is not None:
                grid.offsets_s[source] = given_s
                continue
            loads = [self._as_load(channel) for channel in channels if channel.source == source]
            from_s = min(spans.starts_s[0] for spans in loads)
            offset = find_offset(grid.times_s, mains_w, grid.period_s, partial(load_of, loads), from_s)
            grid.offsets_s[source] = offset.seconds
            verdict = "agrees with the mains'" if offset.confirmed else "could not be checked against the mains'"
            if offset.seconds:
                way = "behind" if offset.seconds > 0 else "ahead of"
                verdict = f"is {abs(offset.seconds):,} s {way} the mains' and was corrected"
            self._notes.add(f"{source.name}: its clock {verdict}; --offset sets the seconds to add.")

    def _as_load(self, channel: Channel) -> Spans:
        spans = self._meter.spans(channel)
        return replace(spans, watts=spans.watts * _SWITCH_WEIGHT_W) if self._is_switch(channel) else spans

    def _appliances(self, kept: NDArray[np.bool_], mains_w: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
        columns, switches = {}, {}
        for name in list(self._choice.appliances):
            terms = self._choice.appliances.pop(name)  # which frees its cells
            watts, first = self._total(terms)[kept], terms[0][0]
            if np.isnan(watts).all() and first.path != self.grid.own_rows_of:
                self._notes.add(f"Left out {name!r}, which has no reading while the mains has.")
                continue
            self.origins[name] = origin_of(terms, self._meter.measures)
            if self._is_switch(first):
                switches[name], watts = watts, np.zeros(len(watts))
            elif not first.layout.is_table:
                self._mend(name, watts)
            columns[name] = _compact(watts)
        if switches:
            rest_w = mains_w.astype(np.float64)
            rest_w -= sum(map(np.nan_to_num, columns.values()))
            for name, share_on in switches.items():
                columns[name] = _compact(watts_while_on(share_on.clip(max=1), rest_w, self.grid.period_s))
                rest_w -= np.nan_to_num(columns[name])
        return columns

    def _mend(self, name: str, watts: Floats) -> None:
        if sends_power_out(watts):
            self._notes.add(f"{name!r} falls to {np.nanmin(watts):,.0f} W, which counts as 0; is its clamp reversed?")
        if spikes := np.count_nonzero(watts > MOST_WATTS):
            self._notes.add(
                f"{name!r} is above {MOST_WATTS:,} W in {counted(spikes, 'row')}, which count as not known."
            )
        watts[watts > MOST_WATTS] = np.nan
        watts[watts < 0] = 0

    def _quantity(self) -> Quantity:
        def is_apparent(channel: Channel) -> bool:
            measure = self._meter.measures[channel.path, channel.name]
            return channel.rule.apparent or measure is not None and measure.unit == Unit.A

        found = Quantity.APPARENT if any(map(is_apparent, flat(self._choice.mains))) else Quantity.REAL
        return Quantity(self._options.quantity or found)


def _compact(watts: Floats) -> NDArray[np.float32]:
    """Tenths of a watt, which 32 bits hold."""
    return (watts.round(1) + 0.0).astype(np.float32)  # adding zero turns -0.0 into 0.0
