"""Spreadsheets, each sheet as the CSV that it would be saved as."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from pathlib import Path
from zipfile import is_zipfile

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from micronilm.errors import MicronilmError
from micronilm.importing.containers.archives import opened
from micronilm.importing.options import MOST_SHEET_CELLS, MOST_WORKBOOK_BYTES
from micronilm.importing.text.source import Source, written

_SPARE_CELLS = 2_000_000  # that a sheet may span beyond one for each of its bytes
_XLSX_ROW = re.compile(rb'<(?:\w+:)?c [^>]*?r="[A-Z]+(\d+)"[^>]*(?<!/)>')
_XLSX_COLUMN = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)\d+"[^>]*(?<!/)>')
_ODS_TAG = re.compile(rb"<\w+:(table|table-row|(?:covered-)?table-cell)(?=[\s/>])([^>]*)>")
_ODS_REPEAT = re.compile(rb"""number-(?:rows|columns)-repeated=["'](\d+)""")


def sheets_of(source: Source, folder: Path) -> Iterator[Source]:
    """The sheets that show. An only one goes by the workbook's name."""
    if is_zipfile(source.stored):
        _check_size(source)
    try:
        with source.stored.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            names = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
            for number, name in enumerate(names):
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                path = source.path if len(names) == 1 else source.path / f"{name}.csv"
                rows = ([*map(_spelled, row)] for row in (sheet.iter_rows() if sheet.height else ()))
                yield written(path, folder / f"{number}.csv", rows, ",")
    except CalamineError as error:
        raise MicronilmError(f"{source.path} does not open as a spreadsheet ({error}); save it as CSV") from error


def _check_size(source: Source) -> None:
    """A sheet is read as one block, up to its farthest cell that has a value."""
    with opened(source, MOST_WORKBOOK_BYTES) as archive:
        for name in archive.namelist():
            xml, cells = archive.read(name) if name.endswith(".xml") else b"", 0
            for rows, columns in _ods_reaches(xml) if name == "content.xml" else [_xlsx_reach(xml)]:
                if (cells := cells + rows * columns) > (most := min(MOST_SHEET_CELLS, _SPARE_CELLS + len(xml))):
                    raise MicronilmError(
                        f"{source.path} has a sheet that reaches {_letters_of(columns)}{rows}, past the limit of "
                        f"{most:,} cells for its size; delete the stray cells, or save it as CSV"
                    )


def _xlsx_reach(xml: bytes) -> tuple[int, int]:
    """From the cells, since the size that a sheet states may be missing or wrong."""
    last = max(set(_XLSX_COLUMN.findall(xml)), key=lambda letters: (len(letters), letters), default=b"")
    columns = sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1]))
    return max((int(cell[1]) for cell in _XLSX_ROW.finditer(xml)), default=0), columns


def _ods_reaches(xml: bytes) -> Iterator[tuple[int, int]]:
    """The rows and columns of each sheet. Empty ones are written as one with a count."""
    row = column = rows = columns = 0
    for found in _ODS_TAG.finditer(xml):
        tag, attributes = found.groups()
        count = int(repeat[1]) if (repeat := _ODS_REPEAT.search(attributes)) else 1
        if tag == b"table":
            yield rows, columns
            row = rows = columns = 0
        elif tag == b"table-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value" in attributes or b"formula" in attributes:
                rows, columns = row, max(columns, column)
    yield rows, columns


def _letters_of(column: int) -> str:
    return _letters_of((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""


def _spelled(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return f"{cell:.0f}"
    if isinstance(cell, datetime):
        nearest = (cell + timedelta(seconds=0.5)).replace(microsecond=0)  # a day's fraction is never exact
        return str(nearest if abs(cell - nearest) < timedelta(milliseconds=10) else cell)
    if isinstance(cell, time):
        cell = datetime.combine(datetime.min, cell) - datetime.min
    if isinstance(cell, timedelta):  # 24:00 is one too
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
