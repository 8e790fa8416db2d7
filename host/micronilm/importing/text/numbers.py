"""Numbers as people spell them: either decimal mark, grouped thousands, a unit in the cell, or a word instead."""

import re
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from micronilm.importing.options import DecimalMark, NeedsFlag

Floats = NDArray[np.float64]


class Kind(IntEnum):
    """What a cell turned out to hold."""

    NUMBER = 0
    MISSING = 1
    TEXT = 2
    SWITCH = 3
    WATTS = 4
    WATT_HOURS = 5


_MISSING = r"|-+|\?|nan|n/?a|#n/a|null|none|unavailable|unknown|undefined|no ?ct"
_SWITCH = {"on": 1.0, "off": 0.0, "true": 1.0, "false": 0.0}
_SUFFIXES = {"w": 1.0, "kw": 1000.0, "wh": 1.0, "kwh": 1000.0}
_MARKS = {DecimalMark.POINT: (".", ","), DecimalMark.COMMA: (",", ".")}  # the decimal mark, and the grouping one


def _grouped(mark: str) -> str:
    return rf"[-+]?[1-9][0-9]{{0,2}}(?:{re.escape(mark)}[0-9]{{3}})+"


def _spelling(decimal: DecimalMark) -> str:
    point, group = _MARKS[decimal]
    return rf"(?:{_grouped(group)}|[-+]?[0-9]*)(?:{re.escape(point)}[0-9]*)?(?:e[-+]?[0-9]+)?"


def _plain(cells: "pd.Series[str]") -> "pd.Series[str]":
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFKC").str.replace("−", "-")
    cells = cells.str.replace(r"""[\s"'’]""", "", regex=True).str.lower()
    return cells.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True)  # as accountants write below zero


def decimal_mark(columns: Sequence["pd.Series[str]"], separator: str, where: str) -> DecimalMark | None:
    """The mark that these columns' distinct cells prove, or None while no cell has one."""
    columns = [_plain(cells).str.replace(r"k?wh?$", "", regex=True) for cells in columns]
    votes = dict.fromkeys(DecimalMark, 0)
    undecided = []
    for cells in columns:
        marked = cells[cells.str.contains(r"\d[.,]|[.,]\d")]
        point, comma = (marked.str.fullmatch(_spelling(mark)) for mark in DecimalMark)
        votes[DecimalMark.POINT] += int((point & ~comma).sum())
        votes[DecimalMark.COMMA] += int((comma & ~point).sum())
        if (point & comma).any():
            undecided.append((marked[point & comma], bool(cells.str.fullmatch(r"-?\d+").any())))
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    for cells, beside_whole_numbers in undecided:
        has_point = "." in cells.iloc[0]
        if has_point and separator != ";" and (separator == "," or not beside_whole_numbers):
            return DecimalMark.POINT
        if beside_whole_numbers and cells.str.endswith("0").any():  # who writes 386 does not write 1.230 for 1.23
            return DecimalMark.COMMA if has_point else DecimalMark.POINT
    if undecided:
        raise NeedsFlag(
            f"{where}: {undecided[0][0].iloc[0]} could have thousands or decimals; "
            "say which mark comes before decimals with --decimal point or --decimal comma"
        )
    return None


def parse_numbers(cells: "pd.Series[str]", decimal: DecimalMark | None) -> tuple[Floats, NDArray[np.int8]]:
    """Each cell's value, or NaN, and its Kind."""
    if decimal != DecimalMark.COMMA:
        try:
            values = np.array(pa.array(cells).cast(pa.float64()))
            if np.isfinite(values).all():
                return values, np.zeros(len(cells), np.int8)
        except pa.ArrowInvalid:
            pass
    return _parse_spelled(_plain(cells), decimal or DecimalMark.POINT)


def _parse_spelled(cells: "pd.Series[str]", decimal: DecimalMark) -> tuple[Floats, NDArray[np.int8]]:
    point, group = _MARKS[decimal]
    digits = cells.str.replace(r"k?wh?$", "", regex=True)
    readable = (digits.str.fullmatch(_spelling(decimal)) & digits.str.contains(r"^[-+.,]*\d")).to_numpy()
    values = np.full(len(cells), np.nan)
    values[readable] = pa.array(digits[readable].str.replace(group, "").str.replace(point, ".")).cast(pa.float64())
    kinds = np.where(np.isfinite(values), Kind.NUMBER, Kind.TEXT).astype(np.int8)
    values[kinds == Kind.TEXT] = np.nan
    for suffix, scale in _SUFFIXES.items():
        has_it = cells.str.contains(rf"\d{suffix}$").to_numpy() & readable
        values[has_it] *= scale
        kinds[has_it] = Kind.WATT_HOURS if suffix.endswith("h") else Kind.WATTS
    for word, value in _SWITCH.items():
        has_it = (cells == word).to_numpy()
        values[has_it], kinds[has_it] = value, Kind.SWITCH
    kinds[cells.str.fullmatch(_MISSING).to_numpy()] = Kind.MISSING
    return values, kinds
