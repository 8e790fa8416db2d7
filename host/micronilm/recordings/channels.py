"""A file as channels: named series of readings, whether it keeps them side by side or one below the other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from micronilm.errors import MicronilmError
from micronilm.recordings.cells import Column, read_cells
from micronilm.recordings.layouts import Layout, Role, Rule, fits, layout_of, time_columns
from micronilm.recordings.names import table_names, unit_in, without_unit, words
from micronilm.recordings.notes import Notes, counted, listed, moment
from micronilm.recordings.numbers import Floats, Kind
from micronilm.recordings.options import MOST_COLUMNS, ConvertOptions, NeedsFlag
from micronilm.recordings.outline import Outline, outline_of
from micronilm.recordings.stamps import Times
from micronilm.recordings.timeline import Timeline
from micronilm.recordings.zones import repeated_autumn_hour, to_utc, zone_called, zone_in_header
from micronilm.units import Quantity, Unit

Rows = NDArray[np.intp] | slice

_SERIES_NAMES = r"entity( id)?|sensor|series|metric|register|channel|device|circuit|appliance|name|field"
_UNITS_IN_CELLS = {Kind.WATTS: Unit.W, Kind.WATT_HOURS: Unit.WH}
_APPARENT = r".*\b(apparent|k?va)\b.*"
_SAYS_NOTHING = r"(power|energy|value|state|column \d+)?"
_DAY_S = 86_400


@dataclass
class Readings:
    timeline: Timeline
    values: Floats  # NaN where the file has no number
    unit: Unit | None = None  # if the cells state one
    is_switch: bool = False


@dataclass(eq=False)
class Channel:
    name: str
    path: Path
    layout: Layout
    rule: Rule
    read: Callable[[], Readings]  # on demand, so that only one long column is unpacked at a time

    @property
    def source(self) -> Path:
        """Channels of one source share a clock."""
        return self.path.parent if self.layout.labels else self.path

    @property
    def file_stem(self) -> str:
        return self.path.name.removesuffix(".gz").rsplit(".", 1)[0]


def channels_in(path: Path, options: ConvertOptions, notes: Notes) -> list[Channel]:
    outline = outline_of(path, options.encoding)
    layout = layout_of(outline)
    if len(layout.names) == len(outline.names):
        outline = replace(outline, names=layout.names)
    if layout.is_table:
        names, units = zip(*table_names(outline.names), strict=True)
        outline = replace(outline, names=list(names))
        stated = [
            replace(layout.rule_for(name), match=words(name), unit=unit)
            for name, unit in zip(names, units, strict=True)
            if unit
        ]
        layout = replace(layout, columns=stated + layout.columns)
    sheet = _Sheet(outline, layout, options, notes)
    channels = list(sheet.on_periods() if layout.end else sheet.series())
    if not channels:
        raise MicronilmError(f"{path} has no column of numbers beside its times; it has {listed(outline.names)}")
    if len(channels) > MOST_COLUMNS:
        raise MicronilmError(f"{path} has {len(channels):,} series and the limit is {MOST_COLUMNS}; export fewer")
    return channels


class _Sheet:
    """One file, read."""

    def __init__(self, outline: Outline, layout: Layout, options: ConvertOptions, notes: Notes) -> None:
        self._path, self._layout, self._notes = outline.path, layout, notes
        stamps = [time_columns(outline, layout, options)]
        stamps += [[number] for number, name in enumerate(outline.names) if fits(layout.end, name)][:1]
        self._times, self._columns = read_cells(outline, stamps, layout.dates, options, notes)
        self._zone: tzinfo | None = None
        if self._times[0].local.any():
            named = options.timezone or layout.zone
            self._zone = zone_in_header(outline.names[stamps[0][0]]) or (zone_called(named) if named else None)
            assumed = "name no zone and are taken as UTC; --timezone changes that"
            notes.add(f"{self._path.name}: times {f'are in {self._zone}' if self._zone else assumed}.")

    def series(self) -> Iterator[Channel]:
        columns = [column for column in self._columns if self._is_wanted(column)]
        if not self._layout.labels:
            left_out = [column.name for column in self._columns if column not in columns]
            left_out = [name for name in left_out if words(name) != "quantity"]
            if left_out and not self._key():
                self._notes.add(f"{self._path.name}: no numbers in {listed(left_out)}.")
        groups = [(label, *self._in_order(rows, columns)) for label, rows in self._groups()]
        file_ends_s = max((times_s[-1] for _, _, times_s in groups if len(times_s)), default=0)
        says_apparent = words(self._label_in("quantity", slice(None))) == Quantity.APPARENT
        for label, rows, times_s in groups:
            timeline = Timeline(times_s, file_ends_s)
            for column in columns:
                if not len(times_s) or label and np.isnan(column.values()[rows]).all():
                    continue
                name = f"{label} {column.name}" if label and len(columns) > 1 else label or column.name
                rule = self._layout.rule_for(name)
                if not self._layout.is_table:  # where `heater 2 kW` is only a name
                    unit = rule.unit or self._unit_beside(rows) or unit_in(name)
                    rule = replace(
                        rule, unit=unit, named_by_file=rule.named_by_file or fits(_SAYS_NOTHING, without_unit(name))
                    )
                rule = replace(rule, apparent=rule.apparent or says_apparent or fits(_APPARENT, name))
                read = partial(_readings, timeline, column, rows, f"{self._path.name}: {name!r}", self._notes)
                yield Channel(name, self._path, self._layout, rule, read)

    def on_periods(self) -> Iterator[Channel]:
        """Each listed appliance as a switch. It is off for a day before its first period and after its last."""
        for label, rows in self._groups():
            starts_s, ends_s = (self._in_utc(times, rows) for times in self._times)
            if (ends_s < starts_s).any():
                at = moment(starts_s[ends_s < starts_s][0])
                raise MicronilmError(f"{self._path}: the period from {at} UTC ends before it starts; correct it")
            known = ends_s > starts_s
            if known.any():
                starts_s, ends_s = np.sort(starts_s[known]), np.sort(ends_s[known])
                times_s = np.unique(np.concatenate([starts_s[:1] - _DAY_S, starts_s, ends_s]))
                is_on = np.searchsorted(starts_s, times_s, "right") > np.searchsorted(ends_s, times_s, "right")
                read = partial(Readings, Timeline(times_s, times_s[-1] + _DAY_S), is_on.astype(float), is_switch=True)
                rule = Rule(role=Role.APPLIANCE, named_by_file=not label)
                yield Channel(label or "on", self._path, self._layout, rule, read)

    def _is_wanted(self, column: Column) -> bool:
        if column is self._key() or not fits(self._layout.value, column.name) or words(column.name) == "quantity":
            return False
        return column.has_numbers() or self._layout.is_table and column.first_text is None

    def _key(self) -> Column | None:
        """The column that says which series a row belongs to, if the file is long."""
        if self._layout.series or not self._layout.guess_roles:
            return next((column for column in self._columns if fits(self._layout.series, column.name)), None)
        times_s = self._times[0].seconds[:5000]

        def distinct_rows(column: Column) -> int:
            labels = column.labels()
            if labels is None or len(labels[1]) < 2:
                return 0
            return len(set(zip(times_s.tolist(), labels[0][: len(times_s)].tolist(), strict=True)))

        texts = [column for column in self._columns if not column.has_numbers() and distinct_rows(column)]
        named = next((column for column in texts if fits(_SERIES_NAMES, column.name)), None)
        best = max(texts, key=distinct_rows, default=None)
        return named or (best if best and distinct_rows(best) > 1.4 * len(np.unique(times_s)) else None)

    def _groups(self) -> list[tuple[str, Rows]]:
        key = self._key()
        if key is None:
            return [("", slice(None))]
        labels = key.labels()
        if labels is None:
            raise MicronilmError(f"{self._path} has over {MOST_COLUMNS} series in {key.name!r}; export fewer")
        places, names = labels
        by_label = np.split(np.argsort(places, kind="stable"), np.cumsum(np.bincount(places))[:-1])
        return [(name, rows) for name, rows in zip(names, by_label, strict=True) if name]

    def _label_in(self, pattern: str, rows: Rows) -> str:
        labels = next((column.labels() for column in self._columns if fits(pattern, column.name)), None)
        return labels[1][labels[0][rows][0]] if labels else ""

    def _unit_beside(self, rows: Rows) -> Unit | None:
        return unit_in(f"[{self._label_in('unit|unit of measurement', rows)}]")

    def _in_utc(self, times: Times, rows: Rows) -> Floats:
        wall_s, local = times.seconds[rows], times.local[rows]
        if self._zone is None:
            if local.any() and (again_s := repeated_autumn_hour(wall_s)) is not None:
                raise NeedsFlag(
                    f"{self._path} repeats the hour from {moment(again_s)}, as when clocks go back; "
                    "name their zone, as in --timezone Europe/Berlin"
                )
            return wall_s
        utc_s = np.where(local, to_utc(wall_s, self._zone), wall_s)
        if (skipped := np.isnan(utc_s) & ~np.isnan(wall_s)).any():
            self._notes.add(
                f"{self._path.name}: dropped {counted(skipped.sum(), 'row')} from {moment(wall_s[skipped][0])}, "
                f"an hour that {self._zone} skips. If this clock ignores summer time, give an offset like UTC+01:00."
            )
        return utc_s

    def _in_order(self, rows: Rows, columns: list[Column]) -> tuple[Rows, Floats]:
        """The rows to keep, by time, and their times. Of rows with one time, the last stays."""
        times_s = self._in_utc(self._times[0], rows)
        if (times_s[1:] > times_s[:-1]).all() and not np.isnan(times_s[0]):
            return rows, times_s
        order = np.argsort(times_s, kind="stable")[: np.isfinite(times_s).sum()]
        if steps_back := np.count_nonzero(order[1:] < order[:-1]):
            self._notes.add(f"{self._path.name}: put rows in order of time, in {counted(steps_back, 'place')}.")
        times_s, rows = times_s[order], order if isinstance(rows, slice) else rows[order]
        repeats = np.flatnonzero(times_s[1:] == times_s[:-1])
        if len(repeats):
            self._judge_repeats(times_s, rows, repeats, columns)
        return np.delete(rows, repeats), np.delete(times_s, repeats)

    def _judge_repeats(
        self, times_s: Floats, rows: NDArray[np.intp], repeats: NDArray[np.intp], columns: list[Column]
    ) -> None:
        differ = np.zeros(len(repeats), bool)
        for column in columns:
            values = column.values()
            differ |= ~np.isclose(values[rows[repeats]], values[rows[repeats + 1]], equal_nan=True)
        faster_than_stamps = Timeline(np.delete(times_s, repeats), 0).step_s <= 1 < len(times_s) - len(repeats)
        if differ.sum() > 5 + len(rows) // 10 and not faster_than_stamps:
            raise MicronilmError(
                f"{self._path} has {counted(differ.sum(), 'row')} with the time of another row and other values, "
                f"first at {moment(times_s[repeats[differ][0]])}; export it again with seconds, or one meter at a time"
            )
        clash = f" ({differ.sum():,} with other values: the later row stays)" if differ.any() else ""
        self._notes.add(f"{self._path.name}: dropped {counted(len(repeats), 'row')} with a repeated time{clash}.")


def _readings(timeline: Timeline, column: Column, rows: Rows, where: str, notes: Notes) -> Readings:
    kinds = column.kinds()[rows]
    counts = {kind: np.count_nonzero(kinds == kind.value) for kind in Kind}
    if unreadable := counts[Kind.TEXT]:
        what = f"{where} has {counted(unreadable, 'cell')} without a number, such as {column.first_text!r}"
        if unreadable > 5 + len(kinds) // 4:
            raise NeedsFlag(f"{what}; correct or empty them, or check --decimal")
        notes.add(f"{what}; they count as not known.")
    if counts[Kind.MISSING]:
        notes.add(f"{where} is not known in {counted(counts[Kind.MISSING], 'row')}.")
    unit = next((unit for kind, unit in _UNITS_IN_CELLS.items() if counts[kind]), None)
    return Readings(timeline, column.values()[rows], unit, bool(counts[Kind.SWITCH] > counts[Kind.NUMBER]))
