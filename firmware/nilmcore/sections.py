"""Reads the container that every .nilm file uses: tagged tables under one checksum."""

import struct
import sys
from binascii import crc32

from nilmcore.tables import zeros

if sys.implementation.name != "micropython":
    from array import array
    from io import BufferedIOBase

    from nilmcore._host import const


MAGIC = b"NILM"
VERSION = const(1)
_HEADER_BYTES = const(12)  # magic, u16 version, u16 sections, u32 file bytes
_SECTION_BYTES = const(9)  # tag, u8 bytes an item, u32 items
_CRC_BYTES = const(4)
_TYPECODES = {1: "B", 2: "H", 4: "I"}


class ModelError(ValueError):
    """A .nilm file that cannot be used. The message says why, and what to do."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ModelError("the file is damaged (" + fault + "); copy it again, or make it again")


def read_sections(stream: "BufferedIOBase") -> "dict[bytes, array[int]]":
    """Every table in the file, by tag. No length is trusted before it is checked against the file's size."""
    size = stream.seek(0, 2)
    stream.seek(0)
    header = stream.read(_HEADER_BYTES)
    if header[:4] != MAGIC:
        raise ModelError("not a micronilm file; make one with `micronilm compile` or `micronilm discover --save`")
    require(len(header) == _HEADER_BYTES, "cut short")
    version, count, stated_size = struct.unpack_from("<HHI", header, 4)
    if version > VERSION:
        raise ModelError(f"the file is format {version} and this is format {VERSION}; upgrade micronilm")
    require(version == VERSION, "format 0")
    require(size == stated_size, f"{size} bytes of {stated_size}")
    crc = crc32(header)
    left = size - _HEADER_BYTES - _CRC_BYTES
    sections = {}
    for _ in range(count):
        require(left >= _SECTION_BYTES, "too many sections")
        heading = stream.read(_SECTION_BYTES)
        tag, item_bytes, items = struct.unpack("<4sBI", heading)
        left -= _SECTION_BYTES + item_bytes * items
        require(item_bytes in _TYPECODES and left >= 0 and tag not in sections, "bad section")
        table = sections[tag] = zeros(_TYPECODES[item_bytes], items)
        stream.readinto(table)
        crc = crc32(table, crc32(heading, crc))
    require(left == 0 and stream.read(_CRC_BYTES) == struct.pack("<I", crc), "wrong checksum")
    return sections


def take(sections: "dict[bytes, array[int]]", tag: bytes, typecode: str, items: int = -1) -> "array[int]":
    """One table, checked for its item type and, unless `items` is -1, its length."""
    require(tag in sections, "no " + tag.decode())
    table = sections[tag]
    # MicroPython's arrays do not tell their type, but an empty slice prints it.
    require(repr(table[:0])[7] == typecode and items in (-1, len(table)), "size of " + tag.decode())
    return table


def take_offsets(sections: "dict[bytes, array[int]]", tag: bytes, rows: int, entries: int, fewest: int) -> "array[int]":
    """Where each row starts in a list of `entries`; every row has at least `fewest`."""
    first = take(sections, tag, "I", rows + 1)
    rising = all(first[row] + fewest <= first[row + 1] for row in range(rows))
    require(rising and first[0] == 0 and first[rows] == entries, tag.decode())
    return first
