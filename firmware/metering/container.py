"""Frames tables as the container of formats/container.md."""

import struct
import sys
from binascii import crc32

from nilmcore.sections import VERSION

if sys.implementation.name != "micropython":
    from array import array


def framed(sections: "dict[bytes, array[int]]") -> "list[bytes | array[int]]":
    """The file in pieces, so that the tables are written from where they lie."""
    pieces: list[bytes | array[int]] = []
    file_bytes = 16  # the header and the checksum
    for tag, table in sections.items():
        item_bytes = len(bytes(table[:1])) or struct.calcsize(repr(table)[7])
        pieces += struct.pack("<4sBI", tag, item_bytes, len(table)), table
        file_bytes += 9 + item_bytes * len(table)
    pieces.insert(0, b"NILM" + struct.pack("<HHI", VERSION, len(sections), file_bytes))
    crc = 0
    for piece in pieces:
        crc = crc32(piece, crc)
    pieces.append(struct.pack("<I", crc))
    return pieces
