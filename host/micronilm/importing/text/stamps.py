"""Times as people spell them. A file has few distinct dates and clock readings, so each is parsed only once."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from micronilm.importing.options import DateOrder, NeedsFlag
from micronilm.importing.text.numbers import Floats, decimal_mark, parse_numbers
from micronilm.importing.text.outline import DATE
from micronilm.table.units import DAY_S, LATEST_S

_BEFORE_COLON = r"^(?P<date>.*?)[T\s,_]+(?P<hour>\d\d?)$"
_AFTER_COLON = (
    r"(?i)^(?P<minute>\d\d?)(?::(?P<second>\d\d?(?:[.,]\d+)?))?\s*(?:(?P<half>[ap])\.?m\.?)?\s*"
    r"(?:(?P<utc>Z|UTC|GMT)|[A-Z]{3,5})?\s*(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_IN_FIGURES = re.compile(r"(?:[^\W\d]+\.?,? )?(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d\d|\d{4})\.?")
_SERIAL_DAYS = (30_000, 80_000)  # spreadsheets count days; these are the years 1982 to 2119
SERIAL_OF_1970 = 25_569


def is_day_number(number: float) -> bool:
    return _SERIAL_DAYS[0] < number < _SERIAL_DAYS[1]


@dataclass
class Times:
    """Seconds since 1970 for each row, NaN where unreadable. `local` rows still follow the clock on the wall."""

    seconds: Floats
    local: NDArray[np.bool_]
    offsets_s: frozenset[float] = frozenset()  # from `seconds` to the clock on the wall, as far as the file shows it


class NumberStamps:
    """Unix time in any unit, seconds from a start, 20240131235900, or a spreadsheet's day numbers."""

    def __init__(self, separator: str, where: str, *, are_days: bool = False) -> None:
        self._separator, self._where, self._are_days = separator, where, are_days
        self._numbers = bytearray()

    def add(self, cells: pa.Array) -> NDArray[np.bool_]:
        """Takes more rows, and says which of them are unreadable."""
        texts = cells.to_pandas()
        numbers, _ = parse_numbers(texts, decimal_mark([texts[:1000]], self._separator, self._where))
        self._numbers += numbers.tobytes()
        return np.isnan(numbers)

    def times(self) -> Times:
        numbers = np.frombuffer(self._numbers)
        sample = numbers[np.isfinite(numbers)][:: 1 + len(numbers) // 1000]
        usual = float(np.median(sample)) if len(sample) else 0.0
        local = True
        if is_day_number(usual) and (self._are_days or (sample % 1).any() and np.ptp(sample) < len(numbers) / 20):
            numbers = np.rint((numbers - SERIAL_OF_1970) * DAY_S)
        elif re.fullmatch(r"20\d\d[01]\d[0-3]\d{5}(\d\d)?", digits := f"{usual:.0f}"):
            spelled = pd.Series(numbers * (100 if len(digits) == 12 else 1)).round().astype("Int64").astype(str)
            parsed = pd.to_datetime(spelled, format="%Y%m%d%H%M%S", errors="coerce")
            numbers = np.array((parsed - pd.Timestamp(0)).dt.total_seconds())
        else:
            local = False
            numbers /= next((scale for scale in (1, 1e3, 1e6) if usual < LATEST_S * scale), 1e9)
        numbers[np.abs(numbers) > LATEST_S] = np.nan
        return Times(numbers, np.full(len(numbers), local), frozenset([0] if local else []))


class TextStamps:
    """A date, and optionally a clock reading and an offset. Day against month is settled on the whole file."""

    def __init__(self, given: DateOrder | None, usual: DateOrder | None, where: str) -> None:
        self._given, self._usual, self._where = given, usual, where
        self._dates: dict[str, int] = {}
        self._date_codes, self._in_day_s, self._local = bytearray(), bytearray(), bytearray()  # as in Column
        self._offsets_s: set[float] = set()
        self.order: DateOrder | None = None  # known after `times`, if it mattered

    def add(self, cells: pa.Array) -> NDArray[np.bool_]:
        """Takes more rows, and says which of them are unreadable."""
        cells = pc.utf8_trim(cells, ' \t"\xa0')
        cells = pc.if_else(pc.match_substring(cells, ":"), cells, pc.binary_join_element_wise(cells, "0:00", " "))
        halves = pc.split_pattern(cells, ":", max_splits=1)
        before, before_rows = _fields(pc.list_element(halves, 0), _BEFORE_COLON)
        after, after_rows = _fields(pc.list_element(halves, 1), _AFTER_COLON)

        hours = _figures(before["hour"])[before_rows]
        half = after["half"].str.lower()
        if half.isin(["a", "p"]).any():
            on_dial = hours % 12 + 12 * (half == "p").to_numpy()[after_rows]
            hours = np.where((half != "").to_numpy()[after_rows], on_dial, hours)
        offset_s = (_figures(after["hours"]) * 60 + _figures(after["minutes"])) * np.where(
            after["sign"] == "-", -60, 60
        )
        self._offsets_s.update(np.unique(offset_s).tolist())
        in_hour_s = _figures(after["minute"]) * 60 + _figures(after["second"])
        in_hour_s[in_hour_s > 3600] = np.nan
        seconds = np.where(hours <= 24, hours, np.nan) * 3600 + (in_hour_s - offset_s)[after_rows]
        local = ((after["utc"] == "") & (after["sign"] == "")).to_numpy()[after_rows]

        dates = before["date"].fillna("").tolist()
        codes = np.array([self._dates.setdefault(date, len(self._dates)) for date in dates], np.int32)
        self._date_codes += codes[before_rows].tobytes()
        self._in_day_s += seconds.tobytes()
        self._local += local.tobytes()
        no_date = np.array([np.isnan(_date_s(date)).all() for date in dates], bool)
        return np.asarray(no_date[before_rows] | np.isnan(seconds))

    def times(self) -> Times:
        by_order = np.array([_date_s(date) for date in self._dates]).T
        self.order = self._order(*by_order)
        dates_s = by_order[int(self.order == DateOrder.MONTH_FIRST)]
        seconds = np.frombuffer(self._in_day_s)
        seconds += dates_s[np.frombuffer(self._date_codes, np.int32)]
        return Times(seconds, np.frombuffer(self._local, np.bool_), frozenset(self._offsets_s))

    def _order(self, day_first_s: Floats, month_first_s: Floats) -> DateOrder | None:
        differs = ~np.isclose(day_first_s, month_first_s, rtol=0, equal_nan=True)
        if not differs.any():
            return None
        dates = np.array(list(self._dates))
        readings = {DateOrder.DAY_FIRST: day_first_s[differs], DateOrder.MONTH_FIRST: month_first_s[differs]}
        possible = [order for order, seconds in readings.items() if not np.isnan(seconds).any()]
        if not possible or self._given and self._given not in possible:
            misfits = {order: dates[differs][np.isnan(seconds)] for order, seconds in readings.items()}
            faults = " and ".join(f"{bad[0]} is not {order}" for order, bad in misfits.items() if len(bad))
            raise NeedsFlag(f"{self._where}: {faults}; spell every date one way, and check --dates")
        if self._given or len(possible) == 1:
            return self._given or possible[0]
        usual = DateOrder.DAY_FIRST if "." in dates[differs][0] else self._usual
        # A spreadsheet may have swapped the exporter's order: then consecutive days turn into months apart.
        spans_s = {DateOrder.DAY_FIRST: day_first_s, DateOrder.MONTH_FIRST: month_first_s}
        widths = {order: np.nanmax(seconds) - np.nanmin(seconds) for order, seconds in spans_s.items()}
        if usual and widths[usual] == min(widths.values()):
            return usual
        raise NeedsFlag(
            f"{self._where}: {dates[differs][0]} could be day/month or month/day; "
            "say which with --dates day-first or --dates month-first"
        )


def _fields(cells: pa.Array, pattern: str) -> tuple[pd.DataFrame, NDArray[np.int32]]:
    """The pattern's groups for each distinct cell (NaN if it does not match), and each row's place among them."""
    encoded = cells.dictionary_encode()
    found = pc.extract_regex(pc.utf8_normalize(encoded.dictionary, "NFKC"), pattern)
    return pa.Table.from_struct_array(found).to_pandas(), encoded.indices.to_numpy()


def _figures(cells: "pd.Series[str]") -> Floats:
    spelled = pa.array(cells.replace("", "0").str.replace(",", "."))
    return np.array(spelled.cast(pa.float64()))


@lru_cache(maxsize=1 << 16)
def _date_s(date: str) -> tuple[float, float]:
    """The start of that day, read day first and read month first."""
    if figures := _IN_FIGURES.fullmatch(date):
        first, second, year = map(int, figures.groups())
        year += 0 if year > 99 else 1900 if year >= 70 else 2000
        return _seconds(f"{year}-{second:02}-{first:02}"), _seconds(f"{year}-{first:02}-{second:02}")
    if re.fullmatch(r"\d{5}", date) and is_day_number(int(date)):  # beside a column of clock readings
        return ((int(date) - SERIAL_OF_1970) * DAY_S,) * 2
    seconds = _seconds(date) if DATE.match(date) or re.fullmatch(r"\d{8}", date) else np.nan
    return seconds, seconds


def _seconds(date: str) -> float:
    try:
        seconds = pd.Timestamp(date).timestamp()
    except (ValueError, OverflowError):
        return np.nan
    return seconds if abs(seconds) < LATEST_S else np.nan
