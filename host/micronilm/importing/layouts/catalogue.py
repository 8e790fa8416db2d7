"""The layouts of layouts.toml, and finding the one that a file has."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Any

from micronilm.importing.options import ConvertOptions, DateOrder, NeedsFlag, NoTimes
from micronilm.importing.text.names import words
from micronilm.importing.text.outline import TIME_NAME, Outline
from micronilm.table.flows import RESERVED
from micronilm.table.units import Unit
from micronilm.wording import listed

_NAMES_END = r".*\b(until|end|ending|ends|endtime|to|stop|fin|bis|ende|einde?|tot)\b.*"
_NAMES_START = r".*\b(start|from|begin|von|van)\b.*"


class Role(StrEnum):
    MAINS = "mains"  # or a leg or tariff of it
    GRID = "grid"  # a table's, beside its mains
    EXPORT = "export"
    GENERATION = "generation"
    APPLIANCE = "appliance"
    TOTAL = "total"  # of something: perhaps the mains, and no appliance
    UNUSED = "unused"  # unless a flag names it


@dataclass(frozen=True)
class Rule:
    match: str = ".*"
    role: Role = Role.UNUSED
    unit: Unit | None = None
    counter: bool | None = None  # whether energy is a running total; None: as the layout says
    apparent: bool = False
    named_by_file: bool = False
    whole_house: bool = False  # what is generated and used is in it already
    battery: bool = False  # its generation is a battery's discharge, or its export the charging
    in_tables: bool = False  # a guess that holds for a table's columns too


@dataclass(frozen=True)
class Layout:
    name: str

    # How to know it
    needs: list[str] = field(default_factory=list)  # each pattern fits some column
    only: str = ".*"  # every column fits this
    header: str = ".*"  # the header's line as it is written
    file: str = ".*"  # the file's name, for data sets whose files have no header
    own_reader: bool = False  # a module beside this one knows it, and asks for it by name

    # Where things are
    names: list[str] = field(default_factory=list)  # in place of a header
    labels: str | None = None  # a file beside it that names the number in the file's name
    time: str | None = None
    end: str | None = None  # each row is a period in which an appliance is on
    series: str | None = None  # a long file: this column says which series a row belongs to
    value: str = ".*"
    columns: list[Rule] = field(default_factory=list)
    roles_in: str | None = None  # the rules fit what this column says of a series, not its name
    guess_roles: bool = False
    states_roles: bool = False  # every series in a role counts, generation too, and none need be asked for
    parts_add_up: bool = False  # series of one label are one appliance
    short_name: str = "(.*)"  # over the name as written; its group is the appliance's name

    # What the values mean
    is_table: bool = False  # its rows and names are kept as they are
    usual_unit: Unit | None = None  # unless --unit or the column says otherwise
    counters: bool | None = None  # whether energy is a running total; None: tell from the values
    on_change: bool = False  # a value holds until the next row
    hourly_statistics: bool = False  # older rows are hourly, and a counter's reading is from the hour's end
    marks_ends: bool = False  # each time is the end of its interval
    absent_is_zero: bool = False  # an appliance has no row while it is off
    last_row_lasts: bool = False  # for one step, though values are reported on change
    period_s: int | None = None
    hold_s: int | None = None  # a longer step is a gap
    dates: DateOrder | None = None
    zone: str | None = None

    def rule_for(self, name: str) -> Rule:
        rules = self.columns + [
            rule for rule in _catalogue()[1] if self.guess_roles or self.is_table and rule.in_tables
        ]
        return next((rule for rule in rules if fits(rule.match, name)), Rule())


def fits(pattern: str | None, name: str) -> bool:
    return pattern is not None and re.fullmatch(pattern, words(name)) is not None


@cache
def _catalogue() -> tuple[list[Layout], list[Rule]]:
    def typed(entry: dict[str, Any]) -> dict[str, Any]:
        types: dict[str, Callable[[Any], object]] = {
            "role": Role,
            "unit": Unit,
            "usual_unit": Unit,
            "dates": DateOrder,
            "columns": rules,
        }
        return {key: types[key](value) if key in types else value for key, value in entry.items()}

    def rules(entries: list[dict[str, Any]]) -> list[Rule]:
        return [Rule(**typed(entry)) for entry in entries]

    data = tomllib.loads(files(__package__).joinpath("layouts.toml").read_text("utf-8"))
    return [Layout(**typed(entry)) for entry in data["layout"]], rules(data["guess"])


def layout_of(outline: Outline) -> Layout:
    return next(
        layout
        for layout in _catalogue()[0]
        if not layout.own_reader
        and re.fullmatch(layout.file, outline.path.name, re.IGNORECASE)
        and re.fullmatch(layout.header, outline.header_line)
        and all(any(fits(pattern, name) for name in outline.names) for pattern in layout.needs)
        and all(fits(layout.only, name) for name in outline.names)
    )


def layout_called(name: str) -> Layout:
    return next(layout for layout in _catalogue()[0] if layout.name == name)


def are_table_columns(names: list[str]) -> bool:
    """False if there is something that people leave in a table and that is no appliance: row numbers, or `pv`.

    Beside `grid` alone, which heads many an export too, any other column is in doubt.
    """
    layout, others = layout_called("result" if "other" in names else "table"), set(names).difference(RESERVED)
    return all("mains" in names and layout.rule_for(name).role == Role.APPLIANCE for name in others)


def is_supply(name: str, in_result: bool) -> bool:
    return layout_called("result" if in_result else "table").rule_for(name).role in (Role.EXPORT, Role.GENERATION)


def labelled_layout(file_name: str) -> Layout | None:
    """The layout of a data set's channel file, which is known without opening it."""
    labelled = (layout for layout in _catalogue()[0] if layout.labels)
    return next((layout for layout in labelled if re.fullmatch(layout.file, file_name, re.IGNORECASE)), None)


def time_columns(outline: Outline, layout: Layout, options: ConvertOptions) -> list[int]:
    """The column of stamps, or that of dates and that of clock readings."""
    numbers = range(len(outline.names))
    spelled = [words(name) for name in outline.names]

    if options.time and words(options.time) not in spelled:
        raise NeedsFlag(f"{outline.path} has no column {options.time!r}; give --time one of {listed(outline.names)}")

    clocks = [number for number in numbers if outline.holds_clock_readings(number)]
    most_dates = max((outline.distinct_cells(number) for number in numbers if outline.holds_dates(number)), default=0)

    def lacks_clock(number: int) -> bool:
        cells = [row[number] for row in outline.rows if row[number]]
        are_days = fits(r".*\b(date|datum|day)\b.*", spelled[number]) and all(
            re.fullmatch(r"\d{5}|\d{8}", each) for each in cells
        )
        return bool(clocks) and (outline.holds_dates(number) or are_days) and not any(":" in each for each in cells)

    def is_stale(number: int) -> bool:
        """As the day of the download is, or the start of the bill."""
        return number not in clocks and not lacks_clock(number) and 2 * outline.distinct_cells(number) <= most_dates

    def rank(number: int) -> tuple[bool, ...]:
        return (
            not (options.time and spelled[number] == words(options.time)),
            not fits(layout.time, spelled[number]),
            is_stale(number),
            fits(_NAMES_END, spelled[number]),
            not re.search(r"\b(unix|epoch|utc)\b", spelled[number]),
        )

    def could_be_times(number: int) -> bool:
        named = TIME_NAME.search(spelled[number]) or not rank(number)[0] or not outline.header_line and number == 0
        return outline.holds_dates(number) or outline.holds_numbers(number) and bool(named)

    stamps = min(filter(could_be_times, numbers), key=rank, default=None)
    if stamps is None:
        raise NoTimes(
            f"{outline.path} has no column of dates or unix times among {listed(outline.names)}, whose first row is "
            f"{outline.separator.join(outline.rows[0])[:80]!r}; "
            "write times as 2024-01-31 23:59, or name their column with --time"
        )
    return [stamps, min(clocks, key=rank)] if lacks_clock(stamps) else [stamps]


def may_mark_ends(outline: Outline, layout: Layout, column: int) -> bool:
    """Whether nothing says that the times in that column are starts."""
    is_open = layout.guess_roles and not (layout.is_table or layout.on_change or layout.own_reader or layout.usual_unit)
    return is_open and not fits(_NAMES_START, outline.names[column]) and not outline.range_end(column)


def marks_ends(outline: Outline, layout: Layout, column: int) -> bool:
    """Whether the times in that column are the ends of their intervals."""
    name = outline.names[column]
    return (layout.marks_ends or fits(_NAMES_END, name) and not fits(_NAMES_START, name)) and not outline.range_end(
        column
    )
