"""The shape of a text file, from its first lines: the separator, the header, and where the rows begin."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from micronilm.errors import MicronilmError
from micronilm.importing.options import MOST_COLUMNS, NoReadings
from micronilm.importing.text.names import unit_in, words
from micronilm.importing.text.source import Source
from micronilm.table.storage import from_cell

TIME_NAME = re.compile(
    r"\b(time|timestamp|date|datetime|datum|unix|epoch|ts|t|seconds|start|from|changed|tijd|zeit|horodate)\b"
)
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?( ?k?(wh?|va))?", re.IGNORECASE)
DATE = re.compile(
    r"(?!\d\.\d\d?\.\d\b)"  # which is a meter's register, as 1.8.0 is
    r"(\w+,? )?(\d{1,4}([-/.]) ?\d\d?\3 ?\d{1,4}(?![\d]|[.,]\d)|\d\d?\W+[a-z]{3,9}\W+\d\d|[a-z]{3,9}\.? \d\d?,? \d{4}"
    r"|\d{8}[T ]\d).*",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d([.,]\d+)?)?\s*([ap]m)?", re.IGNORECASE)
_CLOCK_OR_RANGE = re.compile(rf"{_CLOCK.pattern}(\s*([-–]|to)\s*{_CLOCK.pattern})?", re.IGNORECASE)
_SPACED_END = "[ \xa0]+(?i:to|until|bis|[-–])[ \xa0]+.*[0-9]:[0-9][0-9].*$"
_JOINED_END = r"[-–]\d\d?:\d\d$"  # or an offset from UTC, of which a file has two at most
_OPEN_CELL = re.compile(r'(^|[\t;|,])"[^"]*$')
_HEADER_AS_REMARK = re.compile(r"^# (?=time\Wmains\b)")  # as numpy.savetxt writes it

_HEAD_CHARACTERS = 1 << 19
_HEAD_LINES = 300
_SEPARATORS = "\t;|, "  # commas and spaces last, since they also stand inside numbers and dates


@dataclass(frozen=True)
class Head:
    """A file's first lines, and their cells."""

    source: Source
    separator: str
    lines: list[str]
    rows: list[list[str]]

    def all_rows(self) -> Iterator[list[str]]:
        """The cells of the whole file, slowly, for layouts whose rows are not readings."""
        with self.source.open() as text:
            try:
                for row in csv.reader(text, delimiter=self.separator, skipinitialspace=True):
                    yield [cell.strip() for cell in row]
            except csv.Error as error:
                raise MicronilmError(f"{self.source.path} is not CSV ({error}); look for a stray quote") from error


@dataclass(frozen=True)
class Outline:
    source: Source
    separator: str
    header_line: str  # empty if there is none
    names: list[str]
    lines_above: int  # above the first row of data
    rows: list[list[str]]  # the first few, each as wide as `names`

    @property
    def path(self) -> Path:
        return self.source.path

    def distinct_cells(self, column: int) -> int:
        return len({row[column] for row in self.rows})

    def range_end(self, column: int) -> str | None:
        """Where each cell is a range of time: the pattern for what follows its start."""
        cells = [row[column] for row in self.rows]
        if 2 * sum(bool(re.search(r"\d:\d\d.*" + _SPACED_END, cell)) for cell in cells) > len(cells):
            return _SPACED_END
        ends = {found[0] for cell in cells if ":" in cell[:-5] and (found := re.search(_JOINED_END, cell))}
        return _JOINED_END if len(ends) > 2 else None

    def holds_dates(self, column: int) -> bool:
        return self._mostly(column, DATE)

    def holds_clock_readings(self, column: int) -> bool:
        return self._mostly(column, _CLOCK_OR_RANGE)

    def holds_numbers(self, column: int) -> bool:
        return self._mostly(column, _NUMBER) and not self.holds_dates(column)

    def _mostly(self, column: int, pattern: re.Pattern[str]) -> bool:
        cells = [row[column] for row in self.rows if row[column]]
        return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > len(cells)


def head_of(source: Source) -> Head:
    path = source.path
    with source.open() as text:
        head = text.read(_HEAD_CHARACTERS)
    whole_lines = slice(-1 if len(head) == _HEAD_CHARACTERS else None)
    lines = _unwrapped(_HEADER_AS_REMARK.sub("", head).split("\n")[whole_lines][:_HEAD_LINES])
    if not head.strip():
        raise NoReadings(f"{path} is empty")
    separator = next((each for each in _SEPARATORS if _splits_rows(lines, each)), None)
    if separator is None:
        raise NoReadings(f"{path} has no readings: it needs rows with a time and a value, such as time,mains")
    return Head(source, separator, lines, [_cells(line, separator) for line in lines])


def outline_of(head: Head) -> Outline:
    path, lines, rows = head.source.path, head.lines, head.rows
    data = [number for number, row in enumerate(rows) if _is_data(row)]
    width = Counter(len(rows[number]) for number in data).most_common(1)[0][0]
    header = _header_row(rows, data, width)
    if header is None:
        first = next(number for number in data if len(rows[number]) == width)
        names = [f"column {number + 1}" for number in range(width)]
    else:
        first = next(number for number in data if number > header)
        names = _with_units([from_cell(cell) for cell in rows[header]], rows[header + 1 : first])
        if all(not any(rows[number][len(names) :]) for number in data):
            names += [""] * (width - len(names))  # only the rows end in a separator
    if len(names) > MOST_COLUMNS:
        raise MicronilmError(f"{path} has {len(names):,} columns and the limit is {MOST_COLUMNS}; remove some")
    sample = [(rows[number] + [""] * len(names))[: len(names)] for number in data if number >= first]
    return Outline(head.source, head.separator, "" if header is None else lines[header], names, first, sample)


def _unwrapped(lines: list[str]) -> list[str]:
    """Joins lines that break inside a quoted cell. Empty lines take their places, so that the count holds."""
    first = 0
    for number in range(1, len(lines)):
        if lines[first].count('"') % 2 and _OPEN_CELL.search(lines[first]) and '"' in lines[number]:
            lines[first], lines[number] = f"{lines[first]} {lines[number]}", ""
        else:
            first = number
    return lines


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = [] if line.startswith("#") else next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # a cell past any sensible length
        return []
    return [cell.strip() for cell in cells]


def is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or DATE.match(cell) or _CLOCK.fullmatch(cell))


def _is_data(row: list[str]) -> bool:
    return len(row) > 1 and any(map(is_value, row))


def _splits_rows(lines: list[str], separator: str) -> bool:
    with_digits = [line for line in lines if re.search(r"\d", line) and not line.startswith("#")]
    body = with_digits[len(with_digits) // 2 :][:40]
    if separator == "|" and _count_values(body, ",") > _count_values(body, "|"):  # as in the area `BZN|SE3`
        return False
    return bool(body) and 2 * sum(_is_data(_cells(line, separator)) for line in body) >= len(body)


def _count_values(lines: list[str], separator: str) -> int:
    return sum(is_value(cell) for line in lines for cell in _cells(line, separator))


def _header_row(rows: list[list[str]], data: list[int], width: int) -> int | None:
    """The likeliest row of names. Titles, group names and units around it are narrower or name no time."""
    full = [number for number in data if len(rows[number]) >= width and sum(map(is_value, rows[number])) > 1]
    body_from = full[min(3, len(full) - 1)] if full else data[-1]

    def likelihood(number: int) -> tuple[bool, int, int]:
        cells = [cell for cell in rows[number] if words(cell) and not _is_unit(cell)]
        return any(TIME_NAME.search(words(cell)) for cell in cells), len(cells), number

    def names_columns(row: list[str]) -> bool:
        named = any(TIME_NAME.search(words(cell)) for cell in row) and not any(map(DATE.match, row))
        return len(row) >= max(2, width // 2) and any(row) and (named or not _is_data(row))

    def filled(number: int) -> set[int]:
        return {place for place, cell in enumerate(rows[number]) if cell}

    # A preamble may be a small table of its own, with a header that is wider than the real one.
    candidates = [number for number in range(body_from) if names_columns(rows[number])]
    if len(candidates) > 1 and filled(body_from) <= filled(last := candidates[-1]):
        unlike = [number for number in data if number < last and not filled(number) <= filled(last)]
        candidates = [number for number in candidates if number > max(unlike, default=-1)]
    return max(candidates, key=likelihood, default=None)


def _is_unit(cell: str) -> bool:
    return len(words(cell)) <= 3 and (unit_in(cell) is not None or words(cell) in ("a", "s"))


def _with_units(names: list[str], rows_below: list[list[str]]) -> list[str]:
    units = next((row for row in rows_below if any(map(_is_unit, row))), [])
    pairs = zip_longest(names, units[: len(names)], fillvalue="")
    return [f"{name} [{unit.strip('[]()')}]" if _is_unit(unit) and words(unit) != "s" else name for name, unit in pairs]
