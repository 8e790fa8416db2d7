"""Keeps the mains on the flash, as formats/history.md lays it out.

Between writes the loop gathers a tally for each step: a count of readings times `ONE_READING`, plus their watts.
"""

import os
import struct
import sys

if sys.implementation.name != "micropython":
    from array import array
    from collections.abc import Iterator

    from nilmcore._host import const


VERSION = const(1)
STEP_S = const(10)
STEPS = const(30)
RECORD_S = const(STEPS * STEP_S)
ONE_READING = const(1 << 20)
NOT_READ = const(0xFFFF)
HEAD = "<BBHI"  # version, 1 for real power, how many records' time since the start, unix seconds or 0
RECORD_BYTES = const(8 + 2 * STEPS)

_FOLDER = "history"
_FILE_RECORDS = const(480)  # 40 hours, in 8 blocks
_MOST_FILES = const(220)  # a year
_BLOCK_BYTES = const(4096)
RELEASE_BLOCKS = const(64)  # the firmware, the settings and the largest model of a board with no PSRAM
_LISTING_BLOCKS = const(4)  # a release's folders
_SAVING_BLOCKS = const(16)  # for new copies of the totals and the finds


def append(tallies: "array[int]", number: int, unix_s: int, real: bool) -> None:
    """Empties the tallies, even if it raises OSError. With no room to spare, the oldest records go, or else this."""
    if not any(tallies):
        return
    record = struct.pack(HEAD, VERSION, real, number & 0xFFFF, unix_s)
    for step in range(STEPS):
        count, watts = divmod(tallies[step], ONE_READING)
        record += struct.pack("<H", min((watts + count // 2) // count, NOT_READ - 1) if count else NOT_READ)
        tallies[step] = 0
    first, end = extent()
    while end - first >= _MOST_FILES * _FILE_RECORDS or not _has_room():
        if first == end:
            return
        os.remove(_path(first))
        first, end = extent()
    if not end and _FOLDER not in os.listdir():
        os.mkdir(_FOLDER)
    with open(_path(end), "r+b" if end % _FILE_RECORDS else "wb") as stream:
        stream.seek(end % _FILE_RECORDS * RECORD_BYTES)
        stream.write(record)


def extent() -> "tuple[int, int]":
    """The place of the oldest record, and of the next."""
    oldest, newest = 1 << 20, -1
    try:
        for entry in os.ilistdir(_FOLDER):  # type: ignore[attr-defined]
            if entry[0].isdigit() and len(entry[0]) == 6:
                oldest, newest = min(oldest, int(entry[0])), max(newest, int(entry[0]))
        if newest < 0:
            return 0, 0
        newest *= _FILE_RECORDS
        return oldest * _FILE_RECORDS, newest + min(os.stat(_path(newest))[6] // RECORD_BYTES, _FILE_RECORDS)
    except OSError:
        return 0, 0


def records(place: int, most: int) -> "Iterator[bytes]":
    """Fewer at the end of a file, and none where there is none."""
    try:
        with open(_path(place), "rb") as stream:
            place %= _FILE_RECORDS
            stream.seek(place * RECORD_BYTES)
            for _ in range(min(most, _FILE_RECORDS - place)):
                if len(record := stream.read(RECORD_BYTES)) == RECORD_BYTES:
                    yield record
    except OSError:
        pass


def _path(place: int) -> str:
    return f"{_FOLDER}/{place // _FILE_RECORDS:06d}"


def _has_room() -> bool:
    """What an update has already written counts towards the room that is kept for it."""
    facts = os.statvfs(".")
    release_blocks = max(RELEASE_BLOCKS, facts[0] * facts[2] // _BLOCK_BYTES // 8)  # a larger board has larger models
    lacking = release_blocks + _SAVING_BLOCKS - facts[0] * facts[3] // _BLOCK_BYTES
    return lacking <= 0 or lacking <= min(_blocks("slot_a"), _blocks("slot_b"), release_blocks)


def _blocks(folder: str) -> int:
    try:
        entries = os.ilistdir(folder)  # type: ignore[attr-defined]
        return _LISTING_BLOCKS + sum(1 + int(entry[-1]) // _BLOCK_BYTES for entry in entries)
    except OSError:
        return 0
