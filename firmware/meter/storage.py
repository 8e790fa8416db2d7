"""Writes files to the flash whole or not at all, and frees code that is rarely used."""

import os
import struct
import sys
from binascii import crc32

from nilmcore.sections import MAGIC, VERSION

if sys.implementation.name != "micropython":
    from array import array


def replace(path: str, *pieces: "bytes | array[int]") -> None:
    """After a power cut, a Ctrl-C or an OSError, `path` holds the old content or the new."""
    with open(path + ".new", "wb") as stream:
        for piece in pieces:
            stream.write(piece)
    os.rename(path + ".new", path)


def write_sections(path: str, sections: "dict[bytes, array[int]]") -> None:
    """Save tables as a .nilm container, straight from where they lie."""
    pieces: list[bytes | array[int]] = []
    file_bytes = 16  # the header and the checksum
    for tag, table in sections.items():
        item_bytes = len(bytes(table[:1])) or struct.calcsize(repr(table)[7])
        pieces += struct.pack("<4sBI", tag, item_bytes, len(table)), table
        file_bytes += 9 + item_bytes * len(table)
    pieces.insert(0, MAGIC + struct.pack("<HHI", VERSION, len(sections), file_bytes))
    crc = 0
    for piece in pieces:
        crc = crc32(piece, crc)
    pieces.append(struct.pack("<I", crc))
    replace(path, *pieces)


def unload(name: str) -> None:
    """Give a module's code back to the heap. The next import reads it again."""
    if sys.modules.pop(name, None):
        package, module = name.rsplit(".", 1)
        delattr(sys.modules[package], module)
