"""What the user can settle about a conversion, and its limits. Imports nothing heavy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from micronilm.errors import MicronilmError
from micronilm.table.units import TableOptions, Unit

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

MOST_ROWS = 50_000_000  # a year at 1 Hz is 31.6 million
MOST_COLUMNS = 256
MOST_CELLS = 700_000_000
MOST_MEMBERS = 2000  # of an archive
MOST_UNPACKED_BYTES = 8 * 10**9  # a year of Emporia's 18 columns at 1 Hz is 4.5 GB
MOST_WORKBOOK_BYTES = 500 * 10**6  # unpacked
MOST_SHEET_CELLS = 30_000_000
MOST_XML_BYTES = 250 * 10**6  # a year of quarter hours is 7 MB
MOST_INTERVALS = 5_000_000  # in NEM12: ten years of four registers at 5 minutes


def check_size(path: Path, rows: int, columns: int) -> None:
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise MicronilmError(f"{path} passes the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells; split it by time")


class NeedsFlag(MicronilmError):
    """The file can be read in more than one way. The message names the flag of `convert` that settles it."""


class NoReadings(MicronilmError):
    """The file is no recording. In an archive or a workbook, it is passed over."""


class NoTimes(NoReadings, NeedsFlag):
    """No column was recognised as times."""


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


@dataclass(frozen=True, kw_only=True)
class ConvertOptions(TableOptions):
    """The flags of `convert`. None or empty means whatever the file shows.

    A column is given by its name, by a pattern with `*`, by its file's name, or as FILE:COLUMN. Several add up.
    """

    mains: str | Sequence[str] = ()
    appliances: Mapping[str, str | Sequence[str]] = field(default_factory=dict)  # name: columns
    generation: str | Sequence[str] = ()
    export: str | Sequence[str] = ()
    import_only: bool = False
    units: Mapping[str, Unit] = field(default_factory=dict)  # by column; `unit` is for those that state none
    counter: bool | None = None
    switches: str | Sequence[str] = ()  # columns of 0 and 1 that mean off and on
    building: int | None = None  # of a NILMTK store
    time: str | None = None
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str = "utf-8-sig"
    period_s: int | None = None
    hold_s: int | None = None
    offset_s: int | None = None
    since: str | None = None
    until: str | None = None
