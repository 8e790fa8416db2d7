"""A file as channels, whether it keeps its series side by side (wide) or one below the other (long)."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from functools import partial

import numpy as np
from numpy.typing import NDArray

from micronilm.errors import MicronilmError
from micronilm.importing.channel import Channel, Readings, stem_of
from micronilm.importing.descriptors import (
    follows_a_schedule,
    is_an_id,
    is_true_or_false,
    key_among,
    namesakes_in,
    unit_beside,
)
from micronilm.importing.layouts.catalogue import (
    Layout,
    Role,
    Rule,
    fits,
    layout_of,
    marks_ends,
    may_mark_ends,
    time_columns,
)
from micronilm.importing.long_files import is_absent_while_off, once_per_device, place_in_long_file, with_zeros
from micronilm.importing.notes import Notes
from micronilm.importing.options import MOST_COLUMNS, ConvertOptions, NeedsFlag, NoReadings
from micronilm.importing.ordering import FileClock
from micronilm.importing.text.cells import read_cells
from micronilm.importing.text.column import Column, Rows
from micronilm.importing.text.names import table_names, tidy, unit_in, without_unit, words
from micronilm.importing.text.numbers import Floats, Kind
from micronilm.importing.text.outline import Head, Outline, outline_of
from micronilm.importing.timeline import Timeline
from micronilm.importing.wall_clock import ends_each_interval, zone_in_header
from micronilm.table.flows import FLOWS
from micronilm.table.frames import flow_spellings
from micronilm.table.units import DAY_S, Quantity, Unit
from micronilm.table.zones import zone_called
from micronilm.wording import counted, listed

_NAMES_VALUE = r"value|state|volume|reading"
_NAMES_APPARENT = r".*\b(apparent|k?va)\b.*"
_NAMES_NOTHING = r"(power|energy|value|state|column \d+)?"
_UNITS_IN_CELLS = {Kind.WATTS: Unit.W, Kind.WATT_HOURS: Unit.WH}
_NOT_ELECTRICITY = r"m3|therms?|ccf|hcf|ft3|gal(lons)?|l|lit(re|er)s?|k?varh?|v|c|eur|usd|gbp"


def channels_in(head: Head, options: ConvertOptions, notes: Notes, layout: Layout | None = None) -> list[Channel]:
    outline = outline_of(head)
    path, layout = outline.path, layout or layout_of(outline)
    if len(layout.names) == len(outline.names):
        outline = replace(outline, names=layout.names)
    if layout.is_table:
        outline, layout = _with_table_names(outline, layout)
    sheet = _Sheet(outline, layout, options, notes)
    channels = list(sheet.on_periods()) if layout.end else sheet.series()
    if not channels:
        raise NoReadings(f"{path} has no column of numbers beside its times; it has {listed(outline.names)}")
    if len(channels) > MOST_COLUMNS:
        raise MicronilmError(f"{path} has {len(channels):,} series and the limit is {MOST_COLUMNS}; export fewer")
    return channels


def _with_table_names(outline: Outline, layout: Layout) -> tuple[Outline, Layout]:
    named = table_names(outline.names)
    renames = flow_spellings([name for name, _ in named])
    named = [(renames.get(name, name), unit) for name, unit in named]
    for only in ("mains", *FLOWS):
        if sum(words(name) == only for name, _ in named) > 1:
            raise MicronilmError(f"{outline.path} has two columns called {only}; rename one")
    stated = [replace(layout.rule_for(name), match=words(name), unit=unit) for name, unit in named if unit]
    return replace(outline, names=[name for name, _ in named]), replace(layout, columns=stated + layout.columns)


class _Sheet:
    """One file, read."""

    def __init__(self, outline: Outline, layout: Layout, options: ConvertOptions, notes: Notes) -> None:
        self._path, self._layout, self._notes = outline.path, layout, notes
        stamps = [time_columns(outline, layout, options)]
        stamps += [[number] for number, name in enumerate(outline.names) if fits(layout.end, name)][:1]
        if not layout.labels:
            notes.add(f"{self._path.name}: read as {layout.name}.")
        self._marks_ends = marks_ends(outline, layout, stamps[0][-1])
        self._times, self._columns = read_cells(outline, stamps, layout.dates, options, notes)
        is_open = not self._marks_ends and may_mark_ends(outline, layout, stamps[0][-1])
        if is_open and ends_each_interval(self._times[0]):
            self._marks_ends = True
            notes.add(f"{self._path.name}: its days end at 00:00, so its times are taken as the intervals' ends.")
        self._switches = options.switches
        self._clock = self._clock_of(outline.names[stamps[0][0]], options)
        self._key = self._find_key()

    def series(self) -> list[Channel]:
        columns = self._value_columns()
        groups = [(label, *self._clock.in_order(self._times[0], rows, columns)) for label, rows in self._groups()]
        groups = [group for group in groups if len(group[2])]
        live: list[Channel] = []
        blank: list[Channel] = []
        longest_s = max((group[2] for group in groups), key=len, default=np.zeros(0))
        for label, rows, times_s in groups:
            timeline = Timeline(times_s, max(group[2][-1] for group in groups), self._marks_ends)
            if self._layout.last_row_lasts:
                timeline.file_ends_s += timeline.on_change_step_s
            for column in columns:
                name = f"{label} {column.name}" if label and len(columns) > 1 else label or column.name
                read = partial(_readings, timeline, column, rows, f"{self._path.name}: {name!r}", self._notes)
                has_numbers = np.isfinite(column.values(rows)).any() if label else column.has_numbers()
                channel = self._channel(name, column, rows, len(columns), read)
                if self._key:
                    place_in_long_file(channel, label, column.name, self._key.name)
                    once_per_device(channel, label, column, columns)
                    if is_absent_while_off(channel, times_s, longest_s, column, rows):
                        channel.read = partial(with_zeros, read, np.union1d(times_s, longest_s))
                (live if has_numbers or self._layout.is_table else blank).append(channel)
        if not any(channel.rule.role == Role.MAINS for channel in live):  # so that no plug takes its place
            live += [channel for channel in blank if channel.rule.role == Role.MAINS]
        if left_out := [channel.name for channel in blank if channel not in live]:
            self._notes.add(f"{self._path.name}: no numbers in {listed(left_out)}.")
        return live

    def on_periods(self) -> Iterator[Channel]:
        spellings: dict[str, list[tuple[str, Rows]]] = defaultdict(list)
        for label, rows in self._groups():
            spellings[tidy(label) or label].append((label, rows))
        for (label, rows), *others in spellings.values():
            if others:
                self._notes.add(
                    f"{self._path.name}: {listed([label, *(each for each, _ in others)])} are one appliance."
                )
                rows = np.sort(np.concatenate([rows, *(each for _, each in others)]))
            starts_s, ends_s = (self._clock.in_utc(times, rows) for times in self._times)
            if (ends_s < starts_s).any():
                at = self._notes.moment(starts_s[ends_s < starts_s][0])
                raise MicronilmError(f"{self._path}: the period from {at} ends before it starts; correct it")
            if (known := ends_s > starts_s).any():
                name, read = label or stem_of(self._path), partial(_as_switch, starts_s[known], ends_s[known])
                yield Channel(
                    name,
                    name,
                    self._path,
                    self._layout,
                    Rule(role=Role.APPLIANCE),
                    read,
                    tuple(each for each, _ in others),
                )

    def _clock_of(self, time_name: str, options: ConvertOptions) -> FileClock:
        if not self._times[0].local.any():
            return FileClock(self._path, UTC, False, self._notes)
        named = options.timezone or self._layout.zone
        stated = zone_in_header(time_name) or (zone_called(named) if named else None)
        zone = stated or zone_called(None)
        assumed = f"name no zone and are taken as this computer's, {zone}; --timezone changes that"
        self._notes.add(f"{self._path.name}: times {f'are in {zone}' if stated else assumed}.")
        return FileClock(self._path, zone, stated is None, self._notes)

    def _value_columns(self) -> list[Column]:
        layout = self._layout
        others = [each for each in self._columns if each is not self._key and words(each.name) != "quantity"]
        others = [column for column in others if fits(layout.value, column.name)]
        numeric = [column for column in others if column.has_numbers()]
        if self._key:
            numeric = [column for column in numeric if not is_true_or_false(column)] or numeric
            return [column for column in numeric if fits(_NAMES_VALUE, column.name)] or numeric
        if texts := [column for column in others if column not in numeric and column.first_text is not None]:
            self._notes.add(f"{self._path.name}: only text in {listed(column.name for column in texts)}.")
        return [column for column in others if column not in texts]

    def _channel(self, name: str, column: Column, rows: Rows, beside: int, read: partial[Readings]) -> Channel:
        layout, label = self._layout, name
        rule = layout.rule_for(self._label_in(layout.roles_in, rows) if layout.roles_in else name)
        apparent = rule.apparent or words(self._label_in("quantity", rows)) == Quantity.APPARENT
        if not layout.is_table or layout.guess_roles:  # in a table, `heater 2 kW` is only a name
            if rule.named_by_file or fits(_NAMES_NOTHING, without_unit(name)):
                label = stem_of(self._path) if beside == 1 or rule.named_by_file else f"{stem_of(self._path)} {name}"
                rule = layout.rule_for(label) if layout.guess_roles and beside == 1 else rule
            beside_it = unit_beside(column, rows, self._columns, str(self._path))
            rule = replace(rule, unit=rule.unit or unit_in(f"[{beside_it}]") or unit_in(name) or unit_in(column.name))
            apparent = apparent or fits(_NAMES_APPARENT, name) or fits(_NAMES_APPARENT, beside_it)
            may_be_id = beside > 1 and rule.role == Role.APPLIANCE and layout.guess_roles
            may_be_id &= not rule.unit if layout.is_table else not layout.usual_unit
            if fits(_NOT_ELECTRICITY, beside_it) or may_be_id and self._only_describes(column, rows):
                rule = replace(rule, role=Role.UNUSED)
        aliases = () if self._key else (f"column {column.place}",)
        rule = replace(rule, apparent=apparent)
        return Channel(name, label, self._path, layout, rule, read, aliases, place=column.place)

    def _only_describes(self, column: Column, rows: Rows) -> bool:
        if is_an_id(column, rows):
            return True
        could_be_switch = self._switches and np.nanmax(column.values(rows), initial=0) <= 1
        return not could_be_switch and follows_a_schedule(column, rows, self._times[0].seconds)

    def _find_key(self) -> Column | None:
        if self._layout.series or not self._layout.guess_roles:
            return next((column for column in self._columns if fits(self._layout.series, column.name)), None)
        return key_among(self._columns, self._times[0].seconds)

    def _groups(self) -> list[tuple[str, Rows]]:
        if self._key is None:
            return [("", slice(None))]
        labels = self._key.labels(slice(None))
        if labels is None:
            raise MicronilmError(f"{self._path} has over {MOST_COLUMNS} series in {self._key.name!r}; export fewer")
        places, names = labels
        by_label = np.split(np.argsort(places, kind="stable").astype(np.int32), np.cumsum(np.bincount(places))[:-1])
        return [group for name, rows in zip(names, by_label, strict=True) if name for group in self._split(name, rows)]

    def _split(self, label: str, rows: NDArray[np.int32]) -> list[tuple[str, Rows]]:
        """Two fridges may both be called Fridge."""
        if self._layout.rule_for(label).role != Role.APPLIANCE:
            return [(label, rows)]
        devices = namesakes_in(rows, self._columns, self._times[0].seconds)
        return [(f"{label} {number}" if number > 1 else label, each) for number, each in enumerate(devices, 1)]

    def _label_in(self, pattern: str, rows: Rows) -> str:
        """What the column of that name says in the first of these rows."""
        column = next((column for column in self._columns if fits(pattern, column.name)), None)
        labels = column and column.labels(np.zeros(1, np.int32) if isinstance(rows, slice) else rows[:1])
        return labels[1][labels[0][0]] if labels else ""


def _readings(timeline: Timeline, column: Column, rows: Rows, where: str, notes: Notes) -> Readings:
    kinds = column.kinds(rows)
    counts = {kind: int(np.count_nonzero(kinds == kind.value)) for kind in Kind}
    if unreadable := counts[Kind.TEXT]:
        what = f"{where} has {counted(unreadable, 'cell')} without a number, such as {column.first_text!r}"
        if unreadable > 5 + len(kinds) // 4:
            raise NeedsFlag(f"{what}; correct or empty them, or check --decimal")
        notes.add(f"{what}; they count as not known.")
    if counts[Kind.MISSING]:
        notes.add(f"{where} is not known in {counted(counts[Kind.MISSING], 'row')}.")
    unit = next((unit for kind, unit in _UNITS_IN_CELLS.items() if counts[kind]), None)
    return Readings(timeline, column.values(rows), unit, counts[Kind.SWITCH] > counts[Kind.NUMBER])


def _as_switch(starts_s: Floats, ends_s: Floats) -> Readings:
    """On in these periods, and off between them and for a day on either side."""
    starts_s, ends_s = np.sort(starts_s), np.sort(ends_s)
    times_s = np.unique(np.concatenate([starts_s[:1] - DAY_S, starts_s, ends_s]))
    is_on = np.searchsorted(starts_s, times_s, "right") > np.searchsorted(ends_s, times_s, "right")
    return Readings(Timeline(times_s, times_s[-1] + DAY_S), is_on.astype(np.float64), is_switch=True)
