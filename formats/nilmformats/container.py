"""The container of every .nilm file. container.md is its spec."""

import zlib
from collections.abc import Mapping
from typing import Any

import construct as c

VERSION = 1

_SECTION = c.Struct(
    "tag" / c.Bytes(4),
    "item_bytes" / c.OneOf(c.Int8ul, [1, 2, 4]),
    "count" / c.Int32ul,
    "payload" / c.Bytes(c.this.item_bytes * c.this.count),
)
_BODY = c.Struct(
    c.Const(b"NILM"),
    c.Const(VERSION, c.Int16ul),
    "section_count" / c.Rebuild(c.Int16ul, c.len_(c.this.sections)),
    "file_bytes" / c.Int32ul,
    "sections" / _SECTION[c.this.section_count],
)
CONTAINER = c.Struct("body" / c.RawCopy(_BODY), c.Checksum(c.Int32ul, zlib.crc32, c.this.body.data))

_FRAME_BYTES = 16
_HEADING_BYTES = 9


def file_bytes(sections: Mapping[bytes, Any]) -> int:
    """The size of the file that `build_container` would make."""
    return _FRAME_BYTES + sum(_HEADING_BYTES + memoryview(table).nbytes for table in sections.values())


def build_container(sections: Mapping[bytes, Any]) -> bytes:
    """A file from flat tables by tag: bytes, or contiguous arrays of unsigned 8, 16 or 32-bit items."""
    views = {tag: memoryview(table) for tag, table in sections.items()}
    entries = [
        {"tag": tag, "item_bytes": view.itemsize, "count": len(view), "payload": view.tobytes()}
        for tag, view in views.items()
    ]
    return bytes(CONTAINER.build({"body": {"value": {"file_bytes": file_bytes(sections), "sections": entries}}}))
