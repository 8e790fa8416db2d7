"""Reads a file of prices as Octopus, Tibber, Nord Pool or Home Assistant gives it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from micronilm.errors import MicronilmError
from micronilm.importing.layouts.catalogue import fits, layout_called, marks_ends, time_columns
from micronilm.importing.notes import Notes
from micronilm.importing.options import WORKBOOKS, ConvertOptions, DateOrder, NeedsFlag
from micronilm.importing.ordering import FileClock
from micronilm.importing.text.cells import read_cells
from micronilm.importing.text.column import Column, Rows
from micronilm.importing.text.names import words
from micronilm.importing.text.outline import Head, Outline, head_of, outline_of
from micronilm.importing.text.source import Source, written
from micronilm.importing.text.stamps import Times
from micronilm.importing.timeline import Timeline
from micronilm.importing.wall_clock import zone_in_header
from micronilm.table.spans import Floats
from micronilm.table.storage import is_parquet
from micronilm.table.units import LATEST_S
from micronilm.table.zones import zone_called
from micronilm.wording import listed

_MOST_BYTES = 200 * 10**6  # twenty years of five minutes are half of that
_MARKET_ZONES = {"cet": "Europe/Berlin", "eet": "Europe/Helsinki"}
_NAMES_START = r"(valid|delivery|time|reading)? ?(starts?|from|time|date) ?(at|time|(time)?stamp)?|last changed"
_NAMES_EXPORT = r".*\b(export|outgoing|feed ?in|sell\w*|einspeise\w*|terug\w*)\b.*"
_NAMES_TAXED = r".*\b(inc|incl|including|inkl) (vat|tax|moms|mva|btw|mwst)\b.*"
_NAMES_END = r"(.* )?(until|to|end|ends ?at|deliveryend)( .*)?"
_NAMES_SERIES = r"entity id|(price |bidding )?(area|zone|region)|payment method"
_NAMES_UNIT = r"units?( of measure(ment)?)?|currency"
# The best first: what is paid, with its tax.
_NAMES_PRICE = (
    r"(?!.*\b(cost|standing)\b).*\b(inc|incl|including|inkl)\b.*",
    r"total( price.*)?|unitprice",
    r"(?!.*\b(cost|standing)\b).*(price|rate|tariff|prijs|preis|pris|prix|hinta).*",
    r"(?!.*\b(cost|standing|consumption|usage|import|mains|grid)\b).*",
)
_UNIT_IN_CELL = re.compile(r"[£€$]?[^\W\d_]*(?:/[km]wh)?", re.IGNORECASE)
_AMOUNT = re.compile(r"[-−(]?\s?[£€$]?\s?-?\d*[.,]?\d+\s?([£€$]|[^\W\d_]{1,5})?(/[km]wh)?\)?", re.IGNORECASE)


@dataclass(frozen=True)
class PriceRows:
    rows: pd.DataFrame  # `start`, `end` where the file states it, and `price`
    name: str
    heading: str = ""  # all that the file says of its unit
    is_sensor: bool = False  # which writes no row for the same price again

    @property
    def includes_tax(self) -> bool:
        return fits(_NAMES_TAXED, self.heading)


@dataclass(frozen=True)
class _Series:
    name: str
    label: str  # of its rows, in a file of several areas or sensors
    is_sensor: bool
    heading: str
    column: Column
    rows: Rows


def read_prices(source: Path | str, timezone: str | None, *, is_export: bool = False) -> PriceRows:
    """A FILE or FILE:COLUMN; or a folder's files, since an API answers with a page or a day at a time."""
    path, wanted = Path(source), ""
    if not path.exists() and (parts := str(source).rpartition(":"))[0] and Path(parts[0]).exists():
        path, wanted = Path(parts[0]), parts[2]
    files = sorted(each for each in path.glob("[!.]*") if each.is_file()) if path.is_dir() else [path]
    if not files:
        raise MicronilmError(f"{path} has no files; give a file of time,price, or a folder of them")
    if sum(each.stat().st_size for each in files) > _MOST_BYTES:
        raise MicronilmError(f"{path} passes the limit of {_MOST_BYTES // 10**6} MB for prices; give a shorter span")
    first, *others = (_read_file(each, _Choice(path, wanted, is_export), timezone) for each in files)
    if odd := [each.name for each in others if words(each.heading) != words(first.heading)]:
        raise MicronilmError(f"{odd[0]} has other headings than {first.name}; keep one kind of prices in {path}")
    return replace(
        first, rows=pd.concat([first.rows, *(each.rows for each in others)], ignore_index=True), name=path.name
    )


def _read_file(path: Path, choice: "_Choice", timezone: str | None) -> PriceRows:
    try:
        with TemporaryDirectory(prefix="micronilm-") as scratch:
            head = head_of(_as_text(Source(path, path, "utf-8-sig"), Path(scratch)))
            return replace(_rows_of(_with_units_in_headings(head, Path(scratch)), choice, timezone), name=path.name)
    except NeedsFlag as error:  # of `convert`
        advice = "save it as UTF-8 CSV of time,price, as in 2024-01-31T23:30+01:00,0.25"
        raise MicronilmError(f"{str(error).partition(';')[0]}; {advice}") from error


def _as_text(source: Source, scratch: Path) -> Source:
    suffix = source.path.suffix.lower()
    if suffix in WORKBOOKS:
        from micronilm.importing.containers.workbooks import sheets_of

        return max(sheets_of(source, scratch), key=lambda sheet: sheet.stored.stat().st_size, default=source)
    if is_parquet(source.path):
        from micronilm.importing.containers.parquet import as_text

        return as_text(source, scratch)
    if suffix != ".json":
        return source
    try:
        records = pd.DataFrame(_records_in(json.loads(source.stored.read_bytes()))).astype("string").fillna("")
    except (ValueError, RecursionError) as error:
        advice = "download it again, and give a folder if there are several answers"
        raise MicronilmError(f"{source.path} is not one whole JSON ({error}); {advice}") from error
    if records.empty:
        raise MicronilmError(f"{source.path} has no prices with a start; check that it is no error message")
    rows = [[*records], *records.to_numpy().tolist()]
    return written(Path(f"{source.path} (as rows)"), scratch / "rows.csv", rows, ",")


def _with_units_in_headings(head: Head, scratch: Path) -> Outline:
    """A spreadsheet writes the currency in every cell, where it would make text of the prices."""
    outline, units = outline_of(head), {}
    for place in range(len(outline.names)):
        said = Counter(
            "".join(_UNIT_IN_CELL.findall(row[place])) for row in outline.rows if _AMOUNT.fullmatch(row[place])
        )
        if 2 * said.total() > len(outline.rows) and (unit := said.most_common(1)[0][0]):
            units[place] = unit
    if not units:
        return outline
    header = [f"{name} [{units[place]}]" if place in units else name for place, name in enumerate(outline.names)]
    rows = (
        [cell.replace(units[place], "", 1) if place in units else cell for place, cell in enumerate(row)]
        for row in islice(head.all_rows(), outline.lines_above, None)
    )
    return outline_of(head_of(written(outline.path, scratch / "bare.csv", chain([header], rows), head.separator)))


def _records_in(document: object) -> Iterator[dict[str, object]]:
    """An API's answer nests its rows anywhere, and may state their unit further out. They have a start."""
    if isinstance(document, list):
        yield from (record for item in document for record in _records_in(item))
    elif isinstance(document, dict):
        own = {key: cell for key, cell in document.items() if not isinstance(cell, dict | list)}
        areas = document.get("entryPerArea")  # Nord Pool's, whose summaries of blocks have none
        if inner := list(_records_in(list(document.values()))):
            units = {key: cell for key, cell in own.items() if fits(_NAMES_UNIT, key)}
            yield from (units | record for record in inner)
        elif isinstance(areas, dict):
            yield own | {f"{area} price per MWh": price for area, price in areas.items()}
        elif "deliveryStart" not in own and any(fits(_NAMES_START, key) for key in own):
            yield own


def _rows_of(outline: Outline, choice: "_Choice", timezone: str | None) -> PriceRows:
    layout, notes = layout_called("CSV"), Notes(zone_called(timezone))
    options, names = ConvertOptions(timezone=timezone), outline.names
    stamps = [time_columns(outline, layout, options)]
    ends = [at for at, name in enumerate(names) if fits(_NAMES_END, name) and outline.holds_dates(at)]
    stamps += [[at] for at in ends if at not in stamps[0]][:1]
    zone = _zone_in(names[stamps[0][0]])
    times, columns = read_cells(outline, stamps, DateOrder.DAY_FIRST if zone else None, options, notes)
    series = choice.among(list(_series_in(columns)))
    clock = FileClock(outline.path, zone or notes.zone, not (zone or timezone), notes)
    starts_s = clock.in_utc(times[0], series.rows)
    if marks_ends(outline, layout, stamps[0][-1]):
        starts_s = starts_s - Timeline(np.unique(starts_s[np.isfinite(starts_s)]), 0).step_s
    rows = pd.DataFrame({"start": starts_s, "end": np.nan, "price": series.column.values(series.rows)})
    if len(times) > 1:
        rows["end"] = _ends_s(times[1], series.rows, clock)
    is_nord_pool = any(fits(r"delivery start.*", name) for name in names) and "kwh" not in series.heading.lower()
    # Home Assistant's Octopus integration keeps that name for pounds, beside `start`.
    is_octopus = fits(r"value (inc|exc) vat", series.column.name) and any(fits("valid from.*", each) for each in names)
    heading = series.heading + " per MWh" * is_nord_pool + " GBP pence" * is_octopus
    return PriceRows(rows, outline.path.name, heading, series.is_sensor)


def _zone_in(heading: str) -> tzinfo | None:
    market = next((zone for name, zone in _MARKET_ZONES.items() if name in words(heading).split()), None)
    return ZoneInfo(market) if market else zone_in_header(heading)


def _ends_s(times: Times, rows: Rows, clock: FileClock) -> Floats:
    """Infinite for a price with no end. One at a change of the clocks is left to the next row's start."""
    spelled = pd.DatetimeIndex(pd.to_datetime(times.seconds[rows], unit="s"))
    local = spelled.tz_localize(clock.zone, ambiguous="NaT", nonexistent="NaT").tz_convert(None)
    ends_s = np.where(times.local[rows], (local - pd.Timestamp(0)).total_seconds(), times.seconds[rows])
    return np.where(spelled.isna(), LATEST_S, ends_s)


def _series_in(columns: list[Column]) -> Iterator[_Series]:
    key = next((each for each in columns if fits(_NAMES_SERIES, each.name) and not each.has_numbers()), None)
    units = (each.labels(slice(None)) for each in columns if fits(_NAMES_UNIT, each.name))
    said = " ".join(name for labels in units if labels for name in labels[1])
    places, labels = (key and key.labels(slice(None))) or (None, [""])
    is_sensor = key is not None and fits("entity id", key.name)
    for column in filter(Column.has_numbers, columns):
        for place, label in enumerate(labels):
            rows = slice(None) if places is None else np.flatnonzero(places == place).astype(np.int32)
            name = label if is_sensor else f"{column.name} {label}" if len(labels) > 1 else column.name
            if np.isfinite(column.values(rows)).any():
                yield _Series(name, label, is_sensor, f"{column.name} {label} {said}", column, rows)


@dataclass(frozen=True)
class _Choice:
    """Which series is the price."""

    path: Path
    wanted: str  # as the user named it, or ""
    is_export: bool

    def among(self, series: list[_Series]) -> _Series:
        named = self._named(series)
        ranked = ([each for each in named if fits(best, each.name)] for best in _NAMES_PRICE)
        found = next(filter(None, ranked), named if self.wanted else [])
        if len(found) == 1:
            return found[0]
        if not series or not (found or self.wanted):
            raise MicronilmError(f"{self.path} has no column of prices; it needs time,price")
        names = [each.name for each in found or series]
        raise MicronilmError(
            f"which of {listed(names)} is the price? Name it after the file, as in '{self.path}:{names[0]}'"
        )

    def _named(self, series: list[_Series]) -> list[_Series]:
        if not (wanted := words(self.wanted)):
            return [each for each in series if fits(_NAMES_EXPORT, each.name) == self.is_export] or series
        exact = [each for each in series if wanted in (words(each.name), words(each.label))]
        return exact or [each for each in series if f" {wanted} " in f" {words(each.name)} "]
