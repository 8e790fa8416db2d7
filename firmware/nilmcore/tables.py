"""Typed arrays, the only storage that kernels see."""

import sys
from array import array

if sys.implementation.name != "micropython":
    from collections.abc import Iterator


class _Zeros:
    """Has a length, so that MicroPython sizes an array exactly, and needs no second block to copy from."""

    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> "Iterator[int]":
        return (0 for _ in range(self._count))


def zeros(typecode: str, count: int) -> "array[int]":
    """A zeroed table of "B", "H" or "I" items."""
    return array(typecode, _Zeros(count))
