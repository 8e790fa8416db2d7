"""A column of a file in little memory: each block's distinct cells, and each row's place among them."""

from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from micronilm.recordings.numbers import Floats, Kind, parse_numbers
from micronilm.recordings.options import MOST_COLUMNS, DecimalMark

Rows = NDArray[np.intp] | slice  # the slice is always all of them
_Item = TypeVar("_Item", bound=np.generic)

_MOST_LABELS = 4 * MOST_COLUMNS


@dataclass
class _Piece:
    rows: NDArray[np.unsignedinteger]
    values: Floats
    kinds: NDArray[np.int8]
    labels: list[str] | None  # kept only while they are few enough to name series


@dataclass(eq=False)
class Column:
    name: str
    first_text: str | None = None  # an example of the cells that are no number
    _pieces: list[_Piece] = field(default_factory=list)

    def add(self, cells: pa.DictionaryArray, decimal: DecimalMark | None) -> None:
        distinct = cells.dictionary.to_pandas()
        values, kinds = parse_numbers(distinct, decimal)
        if self.first_text is None and (kinds == Kind.TEXT).any():
            self.first_text = distinct[kinds == Kind.TEXT].iloc[0][:60]
        labels = distinct.str.strip(' "').str.normalize("NFC").tolist() if len(distinct) <= _MOST_LABELS else None
        rows = cells.indices.to_numpy().astype(np.min_scalar_type(len(distinct)))
        self._pieces.append(_Piece(rows, values, kinds, labels))

    def has_numbers(self) -> bool:
        return any(np.isfinite(piece.values).any() for piece in self._pieces)

    def values(self, rows: Rows) -> Floats:
        return self._unpacked([piece.values for piece in self._pieces], rows)

    def kinds(self, rows: Rows) -> NDArray[np.int8]:
        return self._unpacked([piece.kinds for piece in self._pieces], rows)

    def label_at(self, row: int) -> str:
        for piece in self._pieces:
            if row < len(piece.rows):
                return piece.labels[piece.rows[row]] if piece.labels else ""
            row -= len(piece.rows)
        raise IndexError(row)

    def _unpacked(self, distinct: list[NDArray[_Item]], rows: Rows) -> NDArray[_Item]:
        """Takes time in proportion to the rows that are asked for, which in a long file are few of all."""
        firsts = np.cumsum([0, *(len(piece.rows) for piece in self._pieces)])
        unpacked = np.empty(firsts[-1] if isinstance(rows, slice) else len(rows), distinct[0].dtype)
        if isinstance(rows, slice):
            for first, piece, items in zip(firsts, self._pieces, distinct, strict=False):
                unpacked[first : first + len(piece.rows)] = items[piece.rows]
            return unpacked
        order = np.argsort(rows, kind="stable")
        by_piece = np.split(order, np.searchsorted(rows, firsts[1:-1], sorter=order))
        for first, piece, items, places in zip(firsts, self._pieces, distinct, by_piece, strict=False):
            unpacked[places] = items[piece.rows[rows[places] - first]]
        return unpacked

    def labels(self) -> tuple[NDArray[np.int16], list[str]] | None:
        """Each row's place in a list of the column's labels, or None if there are too many."""
        places: dict[str, int] = {}
        rows = []
        for piece in self._pieces:
            if piece.labels is None or len(places) > _MOST_LABELS:
                return None
            here = np.array([places.setdefault(label, len(places)) for label in piece.labels], np.int16)
            rows.append(here[piece.rows])
        return np.concatenate(rows), list(places)
