"""What a reader gives for a file whose rows are not readings: the same cells, with one reading in each row.

They stay text, so that their dates and numbers are read as those of any other file are.
"""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Rewritten:
    layout: str
    rows: Iterator[list[str]]  # a header first
    has_rivals: bool = False  # several series measure one thing, so none is taken unasked
