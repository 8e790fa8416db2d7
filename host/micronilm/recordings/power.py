"""From a channel's readings, whatever they measure, to watts over spans of time."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from micronilm.errors import MicronilmError
from micronilm.recordings.channel import Channel, Key, Readings
from micronilm.recordings.choosing import flat, select
from micronilm.recordings.counters import believable, from_hourly_statistics, rises_of
from micronilm.recordings.measures import Evidence, Measure
from micronilm.recordings.notes import Notes, counted, duration, listed, moment
from micronilm.recordings.numbers import Floats
from micronilm.recordings.options import ConvertOptions
from micronilm.recordings.spans import Spans
from micronilm.units import ENERGY, Unit, scale_of
from nilmcore.limits import MOST_WATTS

_JOULES_PER_WH = 3600
_WH_PER_KWH = 1000
_SLOWEST_ON_CHANGE_STEP_S = 60

# A sensor that reports on change has failed if it falls silent under load, for long and far longer than it used to.
_STALL_LOAD_W = 20
_STALL_S = {True: 2 * 3600, False: 6 * 3600}  # the mains, and an appliance
_STALL_STEPS = 30
_BRIDGED_OUTAGE_S = 3600  # a counter's energy during a shorter outage is spread over it


class Wattmeter:
    """Reads channels as power, the mains first, and remembers how it took each one."""

    def __init__(self, channels: list[Channel], options: ConvertOptions, notes: Notes) -> None:
        self._options, self._notes = options, notes
        self._units = {
            channel.key: Unit(unit)
            for column, unit in options.units.items()
            for channel in flat(select(channels, column, "--unit"))
        }
        self._unit_for_all = Unit(options.unit) if options.unit else None
        self._switches = {each.key for each in flat(select(channels, options.switches, "--switch"))}
        self._precedents: dict[Path, Measure] = {}
        self._outages_s: dict[Path, list[float]] = defaultdict(list)
        self._measures: dict[Key, Measure | None] = {}  # None for a switch

    def spans(self, channel: Channel, *, is_mains: bool = False) -> Spans:
        """For a switch, the watts are 1 and 0."""
        readings, key = channel.read(), channel.key
        if readings.is_switch or key in self._switches:
            if is_mains:
                raise MicronilmError(f"{channel.name!r} is on or off, not power; give --mains the house's meter")
            self._measures[key] = None
            return self._held(channel, readings, np.sign(np.abs(readings.values)), is_mains)
        evidence = Evidence(channel, readings, is_mains, self._options.counter, self._precedents.get(channel.path))
        measure = evidence.measure(self._unit_stated(channel, readings, is_mains), self._unit_for_all)
        del evidence  # it holds a copy of the values
        self._measures[key] = measure
        self._precedents.setdefault(channel.path, measure)
        readings.values *= scale_of(measure.unit, self._options.volts)
        if measure.counter:
            return self._counted(channel, readings)
        spans = self._held(channel, readings, readings.values, is_mains, is_energy=measure.unit in ENERGY)
        if measure.unit in ENERGY:
            spans.watts *= _JOULES_PER_WH / (spans.ends_s - spans.starts_s)
        return spans

    def is_switch(self, channel: Channel) -> bool:
        return self._measures[channel.key] is None

    def is_apparent(self, channel: Channel) -> bool:
        measure = self._measures[channel.key]
        return channel.rule.apparent or measure is not None and measure.unit == Unit.A

    def describe(self, keys: list[Key]) -> str:
        """`'Mains_A', 'Mains_B' (kW)`"""
        kinds = dict.fromkeys(str(self._measures[key] or "on/off; watts from the mains") for key in keys)
        return f"{listed(name for _, name in keys)} ({'; '.join(kinds)})"

    def _unit_stated(self, channel: Channel, readings: Readings, is_mains: bool) -> Unit | None:
        if unit := self._units.get(channel.key):
            return unit
        stated, for_all = readings.unit or channel.rule.unit, self._unit_for_all
        if is_mains and stated and for_all and stated != for_all:
            self._notes.add(f"{channel.name!r} says that it is in {stated}; --unit 'COLUMN={for_all}' overrules that.")
        return stated

    def _held(
        self, channel: Channel, readings: Readings, watts: Floats, is_mains: bool, *, is_energy: bool = False
    ) -> Spans:
        """Each value lasts until the next row, but not across a gap or an outage."""
        timeline, layout = readings.timeline, channel.layout
        step_s = layout.period_s or timeline.step_s
        if is_energy and len(watts) < 2:
            raise MicronilmError(f"{channel.path}: {channel.name!r} has one row, which shows no interval; export more")
        if is_energy or not layout.on_change:
            hold_s = 0 if is_energy else self._options.hold_s or layout.hold_s
            return Spans(timeline.times_s, timeline.ends_s(hold_s), watts, step_s, timeline.is_regular)
        ends_s = np.append(timeline.times_s[1:], timeline.file_ends_s)
        self._cut_at_outages(channel, readings, ends_s, is_mains)
        return Spans(timeline.times_s, ends_s, watts, _on_change_step_s(readings), timeline.is_regular)

    def _cut_at_outages(self, channel: Channel, readings: Readings, ends_s: Floats, is_mains: bool) -> None:
        starts_s, hold_s = readings.timeline.times_s, self._options.hold_s
        loaded = np.abs(readings.values) >= _STALL_LOAD_W
        rows = np.flatnonzero(
            (ends_s - starts_s > (hold_s or _STALL_S[is_mains])) & (loaded | bool(hold_s and is_mains))
        )
        usual_s = np.minimum(readings.timeline.local_steps_s(rows), ends_s[rows] - starts_s[rows])
        stalled = ends_s[rows] - starts_s[rows] > (0 if hold_s else _STALL_STEPS * usual_s)
        rows, cut_s = rows[stalled], starts_s[rows[stalled]] + usual_s[stalled].clip(max=hold_s or np.inf)
        if len(rows):
            self._notes.add(
                f"{channel.name!r} fell silent for {duration((ends_s[rows] - cut_s).sum())} in all, first at "
                f"{moment(cut_s[0])} UTC. That counts as an outage; --hold sets how long a value lasts."
            )
        ends_s[rows] = cut_s
        if is_mains:
            self._outages_s[channel.path] += cut_s.tolist()
        elif outages_s := sorted(self._outages_s[channel.path]):
            np.minimum(ends_s, np.append(outages_s, np.inf)[np.searchsorted(outages_s, starts_s, "right")], out=ends_s)

    def _counted(self, channel: Channel, readings: Readings) -> Spans:
        """A counter's rise is spread evenly over the time since its last reading."""
        timeline, layout = readings.timeline, channel.layout
        times_s, wh = timeline.times_s, readings.values
        if layout.hourly_statistics:
            times_s, wh = from_hourly_statistics(times_s, wh)
        if layout.on_change and times_s[-1] < timeline.file_ends_s:
            times_s, wh = np.append(times_s, timeline.file_ends_s), np.append(wh, wh[-1])
        good = np.isfinite(wh)
        good[good] = believable(wh[good])
        if good.sum() < 2:
            raise MicronilmError(f"{channel.path}: the counter {channel.name!r} needs two readings; export more")
        across_outage = np.diff(np.flatnonzero(good)) > 1
        if not good.all():
            times_s, wh = times_s[good], wh[good]
        if falls := np.count_nonzero(wh[1:] < wh[:-1]):
            self._notes.add(
                f"{channel.name!r} is reset or steps back {counted(falls, 'time')}; no energy counts twice."
            )
        rises_wh, steps_s = rises_of(wh, _WH_PER_KWH), np.diff(times_s)
        watts = rises_wh * _JOULES_PER_WH / steps_s
        jumps = (watts > MOST_WATTS) & (rises_wh > 1.5 * _WH_PER_KWH)
        bridged_s, hold_s = max(_BRIDGED_OUTAGE_S, 3 * timeline.step_s), self._options.hold_s
        too_long = steps_s > hold_s if hold_s else across_outage & (steps_s > bridged_s)
        if jumps.sum() > 5 + len(jumps) // 10:
            jumps[:] = False  # more likely a wrong unit, which the check on the whole mains will name
        for dropped, why in ((jumps, "in jumps that no house could draw"), (too_long, "in outages (see --hold)")):
            watts[dropped] = np.nan
            if kwh := rises_wh[dropped].sum() / _WH_PER_KWH:
                self._notes.add(f"{channel.name!r} rose by {kwh:,.3f} kWh {why}, which is left out.")
        step_s = _on_change_step_s(readings) if layout.on_change else timeline.step_s
        return Spans(times_s[:-1], times_s[1:], watts, step_s, timeline.is_regular)


def _on_change_step_s(readings: Readings) -> float:
    timeline = readings.timeline
    return timeline.step_s if timeline.is_regular else min(timeline.step_s, _SLOWEST_ON_CHANGE_STEP_S)
