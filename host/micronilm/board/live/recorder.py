"""Writes a meter's readings as a table that grows, so that weeks of recording survive a crash."""

import gzip
import logging
import os
import time
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

from micronilm.board.link import Message
from micronilm.errors import MicronilmError

_log = logging.getLogger(__name__)

# The meter's own estimates are left out: `compile` would take them for sub-meters.
_HEADER = b"time,mains,quantity\n"
_NOT_APPENDED = (".parquet", ".pq", ".bz2", ".lz4", ".xz", ".zst", ".zip", ".xlsx", ".xls", ".ods", ".h5", ".json")
_WRITE_EVERY_S = 30
_MOST_BATCH_ROWS = 2000
_TAIL_BYTES = 1 << 16  # more than one batch
_CHUNK_BYTES = 4096
_GZIP = 16 + zlib.MAX_WBITS
_LONGEST_WAIT_S = 3600  # for a clock that was put back to pass the last row again


def record(messages: Iterable[Message], path: Path) -> int:
    """Adds a row for each good reading until the messages end or Ctrl-C, and returns how many."""
    return record_after(lambda _: messages, path)


def record_after(messages_after: Callable[[int], Iterable[Message]], path: Path) -> int:
    """As `record`, from a source that is told the time of the file's last row."""
    last_s, quantity = _resume(path)
    rows: list[bytes] = []
    count = 0
    write_at_s = 0.0
    try:
        for message in messages_after(last_s):
            if message.get("type") != "reading" or message["mains"] is None:
                continue
            quantity = quantity or message["quantity"]
            if message["quantity"] != quantity:
                raise MicronilmError(f"{path} holds {quantity} power and the meter does not; record to another file")
            unix_s = message["time"] or round(time.time())
            if unix_s < last_s - _LONGEST_WAIT_S:
                raise MicronilmError(f"the meter's clock is earlier than the end of {path}; record to another file")
            if unix_s <= last_s:
                continue
            last_s = unix_s
            count += 1
            rows.append(f"{unix_s},{message['mains']},{quantity}\n".encode())
            if time.monotonic() >= write_at_s or len(rows) >= _MOST_BATCH_ROWS:
                write_at_s = time.monotonic() + _WRITE_EVERY_S
                _append(path, rows)
    except KeyboardInterrupt:
        pass
    finally:
        _append(path, rows)
    return count


def _open(path: Path, mode: str) -> "IO[bytes] | gzip.GzipFile":
    return gzip.GzipFile(path, mode) if path.suffix == ".gz" else open(path, mode)


def _resume(path: Path) -> tuple[int, str | None]:
    """The last time and the quantity in an earlier recording. Any other file is left alone."""
    if path.is_dir() or not path.parent.is_dir():
        raise MicronilmError(f"cannot write {path}: name a file in a folder that exists")
    if path.suffix.lower() in _NOT_APPENDED:
        raise MicronilmError(f"a recording cannot grow as {path.suffix}; end its name in .csv or .csv.gz")
    if not path.is_file() or not path.stat().st_size:
        return 0, None
    try:
        whole_bytes, row = _last_whole_member(path) if path.suffix == ".gz" else _last_whole_line(path)
        unix_s, _, quantity = row.decode().split(",") if row != _HEADER else ("0", "", "")
        last_s = int(unix_s)
    except ValueError as error:
        raise MicronilmError(
            f"{path} exists and is not a recording, so it cannot be continued; choose another name"
        ) from error
    if torn_bytes := path.stat().st_size - whole_bytes:
        _log.info("Dropping the last %d bytes of %s, which were cut off as they were written", torn_bytes, path)
        os.truncate(path, whole_bytes)
    _log.info("Continuing %s", path)
    return last_s, quantity.strip() or None


def _last_whole_line(path: Path) -> tuple[int, bytes]:
    """Where it ends, and the line. A power cut may leave a part of a row after it, or zeros."""
    with path.open("rb") as stream:
        if stream.read(len(_HEADER)) != _HEADER:
            raise ValueError("another header")
        start = stream.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        whole, newline, _ = stream.read().rpartition(b"\n")
    return start + len(whole) + 1, whole.rpartition(b"\n")[2] + newline


def _last_whole_member(path: Path) -> tuple[int, bytes]:
    """Where the last whole gzip member ends, and its last line."""
    whole_bytes, whole_tail, head, tail, member = 0, b"", b"", b"", zlib.decompressobj(_GZIP)
    with path.open("rb") as stream:
        while packed := stream.read(_CHUNK_BYTES):
            try:
                text = member.decompress(packed)
            except zlib.error:  # zeros, where the rest should be
                break
            head, tail = head + text[: len(_HEADER) - len(head)], (tail + text)[-_CHUNK_BYTES:]
            if member.eof:
                whole_bytes, whole_tail = stream.seek(-len(member.unused_data), os.SEEK_CUR), tail
                member = zlib.decompressobj(_GZIP)
    # One long member, as gzip makes of a recording, is not dropped for lack of its end.
    if head != _HEADER or not whole_tail.endswith(b"\n") or path.stat().st_size - whole_bytes > _TAIL_BYTES:
        raise ValueError("another header, or more is torn than one batch")
    return whole_bytes, whole_tail.splitlines(keepends=True)[-1]


def _append(path: Path, rows: list[bytes]) -> None:
    """Each batch is a whole gzip member, so the file can be read at any time."""
    if rows:
        header = b"" if path.exists() and path.stat().st_size else _HEADER
        text = header + b"".join(rows)
        rows.clear()
        with _open(path, "ab") as stream:
            stream.write(text)
