"""NEM12, Australia's format for interval meters: a 200 record names a register, and each 300 record is a day of it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from unicodedata import normalize

import numpy as np

from micronilm.errors import MicronilmError
from micronilm.importing.channel import Channel
from micronilm.importing.layouts.catalogue import Role, layout_called
from micronilm.importing.layouts.intervals import interval_channel
from micronilm.importing.notes import Notes
from micronilm.importing.options import MOST_INTERVALS, NoReadings
from micronilm.importing.text.outline import Head
from micronilm.table.units import Unit

_EPOCH = datetime(1970, 1, 1) + timedelta(hours=10)  # market time is UTC+10:00 all year
_UNITS = {"wh": (Unit.WH, 1), "kwh": (Unit.WH, 1e3), "mwh": (Unit.WH, 1e6), "w": (Unit.W, 1), "kw": (Unit.W, 1e3)}
_NULL = "N"  # the quality of an interval that the meter did not give
_FIELDS = 9  # of a 200 record, up to the interval's length


def is_nem12(head: Head) -> bool:
    records = [row for row in map(_with_plain_keys, head.rows) if row[:1] in (["200"], ["300"])]
    return len(records) > 1 and records[0][0] == "200" and len(records[0]) >= _FIELDS and any(map(_is_day, records))


def refuse_nem13(head: Head) -> None:
    kinds = [_whole(row[0]) for row in head.rows if len(row) > 1 and row[1]]
    has_reads = any(_whole(row[0]) == "250" and len(row) > 18 for row in head.rows if row)
    if has_reads and {kind for kind in kinds if kind.isdecimal()} <= {"100", "250", "550", "900"}:
        raise NoReadings(
            f"{head.source.path} is NEM13, which has a reading for each bill and no intervals; "
            "ask your retailer for NEM12, which only an interval meter gives"
        )


def _whole(cell: str) -> str:
    """A whole number without the decimals or the grouping that a spreadsheet gave it."""
    return re.sub(r"[.,]00?$|[.,'\s]", "", normalize("NFKC", cell))


def _with_plain_keys(row: list[str]) -> list[str]:
    keys = 2 if _whole("".join(row[:1])) == "300" else 1  # the record's type, and a day's date
    return [*map(_whole, row[:keys]), *row[keys:]]


def _is_day(row: list[str]) -> bool:
    return row[0] == "300" and len(row) > 24 and len(row[1]) == 8 and row[1].startswith(("19", "20"))


def channels_in(head: Head, notes: Notes) -> list[Channel]:
    from nemreader.nem_reader import parse_nem12_rows  # which other files need not wait for

    path, layout = head.source.path, layout_called("NEM12")
    try:
        sites = parse_nem12_rows(_records(head)).readings
    except ValueError as error:
        raise MicronilmError(f"{path} is not whole NEM12 ({error.__cause__ or error}); download it again") from error
    notes.add(f"{path.name}: read as {layout.name}, whose times are in UTC+10:00.")
    channels = []
    for site, registers in sites.items():
        for suffix, readings in registers.items():
            name = suffix if len(sites) == 1 else f"{site} {suffix}"
            units = [_UNITS.get(reading.uom.lower(), (None, 1)) for reading in readings]
            intervals = [
                (
                    (each.t_start - _EPOCH).total_seconds(),
                    (each.t_end - _EPOCH).total_seconds(),
                    each.read_value * scale,
                )
                for each, (_, scale) in zip(readings, units, strict=True)
                if each.read_value is not None and each.quality_method != _NULL
            ]
            if intervals:
                rule = replace(layout.rule_for(name), unit=units[0][0])
                rule = rule if rule.unit else replace(rule, role=Role.UNUSED)
                channels.append(interval_channel(name, path, layout, rule, np.array(intervals)))
    return channels


def _records(head: Head) -> Iterator[list[str]]:
    """The records that hold readings, as they were before a spreadsheet padded, trimmed or respelled them."""
    per_day = total = 0
    for number, row in enumerate(map(_with_plain_keys, head.all_rows()), 1):
        if row[:1] == ["200"]:
            minutes = int(_whole("".join(row[_FIELDS - 1 : _FIELDS])))
            per_day = 24 * 60 // minutes if minutes > 0 else 0
            yield [*row[: _FIELDS - 1], str(minutes)]
        elif row[:1] == ["300"]:
            values, quality = row[2 : 2 + per_day], "".join(row[2 + per_day : 3 + per_day])
            if not per_day or not quality[:1].isalpha():
                raise ValueError(f"line {number} does not have {per_day} readings and their quality")
            if (total := total + per_day) > MOST_INTERVALS:
                raise MicronilmError(
                    f"{head.source.path} has over {MOST_INTERVALS:,} readings; download a shorter span"
                )
            yield [*row[:2], *(normalize("NFKC", value).replace(",", ".") for value in values), quality, "", "", ""]
        elif row[:1] == ["400"]:
            yield [*map(_whole, row[:3]), *row[3:], "", ""]
