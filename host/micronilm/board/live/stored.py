"""Fetches the history that a board has kept (formats/history.md)."""

import base64
import logging
import shutil
import struct
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from micronilm.board.link import BoardRefusal, Console, Message
from micronilm.board.live.recorder import record_after
from micronilm.errors import MicronilmError
from micronilm.files import Kind, check_output
from micronilm.progress import progress

_log = logging.getLogger(__name__)

_VERSION = 1
STEP_S, _STEPS = 10, 30
_RECORD_S = STEP_S * _STEPS
_LAYOUT = struct.Struct(f"<BBHI{_STEPS}H")
_NOT_READ = 0xFFFF
_NUMBERS = 1 << 16
_MOST_AHEAD_S = 86_400  # of the board's own clock


class Record(NamedTuple):
    quantity: str
    number: int  # counts from 0 at each start of the board
    unix_s: int  # 0 if its clock was not set
    watts: list[int]


def save_readings(readings_after: Callable[[int], Iterable[Message]], path: Path) -> int:
    """Adds what is new to a recording, and returns how many rows. Parquet cannot grow, so it is written anew."""
    from micronilm.importing.loading import read_table
    from micronilm.table import storage

    if not storage.is_parquet(path):
        return record_after(readings_after, path)
    check_output(path, Kind.TABLE)
    with TemporaryDirectory(prefix="micronilm-") as scratch:
        growing = Path(scratch, "recording.csv")
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file:  # 0.2.0 wrote CSV under this name
                is_text = file.read(5) == b"time,"
            earlier = read_table(shutil.copyfile(path, growing) if is_text else path)
            if list(earlier) != ["time", "mains"]:
                raise MicronilmError(f"{path} exists and is not a recording; choose another name")
            earlier.assign(quantity=earlier.attrs["quantity"].value).to_csv(growing, index=False, lineterminator="\n")
        rows = record_after(readings_after, growing)
        if growing.exists():
            storage.write_table(read_table(growing), path)
    return rows


def stored_readings(link: Console, after_s: int = 0) -> Iterator[Message]:
    """The readings later than `after_s`, oldest first, shaped as live ones are.

    Those of another kind of power than the board now measures are left out.
    """
    try:
        link.ask("history")
    except BoardRefusal as refusal:
        if not str(refusal).startswith("use one of"):
            raise
        raise MicronilmError("the board's firmware is too old to keep a history; run `micronilm deploy`") from refusal
    if link.ask("time")["time"] is None:
        link.set_clock()  # so that what it has kept since it started can be placed
    status, extent = link.ask("status"), link.ask("history")
    latest_s = max(status["time"] or 0, time.time()) + _MOST_AHEAD_S
    places = range(extent["first"], extent["end"])
    if after_s:
        # An undated record can mislead this search, but only into starting too early.
        places = places[bisect_left(places, True, key=lambda place: not _ends_by(link, place, after_s)) :]
    for reading in readings_of(chain(_fetched(link, places), [_under_way(status)])):
        if after_s < reading["time"] <= latest_s and reading["quantity"] == status["quantity"]:
            after_s = reading["time"]
            yield reading


def parse_record(data: bytes) -> Record | None:
    """None if it is damaged, or from a later firmware."""
    if len(data) != _LAYOUT.size:
        return None
    version, real, number, unix_s, *watts = _LAYOUT.unpack(data)
    return Record(("apparent", "real")[real], number, unix_s, watts) if version == _VERSION and real <= 1 else None


def readings_of(records: Iterable[Record | None]) -> Iterator[Message]:
    """Undated records are placed by the first dated one that follows them without a break."""
    run: list[Record] = []
    left_out = 0
    for record in records:
        if run and (not record or not record.number or record.number != (run[-1].number + 1) % _NUMBERS):
            left_out += len(run)
            run.clear()
        if not record:
            left_out += 1
            continue
        run.append(record)
        if record.unix_s:
            for earlier, placed in enumerate(run, 1 - len(run)):
                yield from _readings(placed, record.unix_s // STEP_S * STEP_S + earlier * _RECORD_S)
            run.clear()
    if minutes := (left_out + len(run)) * _RECORD_S // 60:
        _log.info("Left out up to %d minutes, which are unreadable or from when the board had no clock", minutes)


def _readings(record: Record, first_s: int) -> Iterator[Message]:
    for step, watts in enumerate(record.watts):
        if watts != _NOT_READ:
            yield {"type": "reading", "time": first_s + step * STEP_S, "mains": watts, "quantity": record.quantity}


def _under_way(status: Message) -> Record:
    """The record that the board has yet to write, without its watts. It dates those that lead up to it."""
    spans, into_s = divmod(status["uptime_s"] - 1, _RECORD_S)
    return Record(status["quantity"], spans % _NUMBERS, status["time"] - into_s if status["time"] else 0, [])


def _batch(link: Console, place: int) -> list[Record | None]:
    return [parse_record(base64.b64decode(text)) for text in link.ask(f"history {place}")["records"]]


def _ends_by(link: Console, place: int, unix_s: int) -> bool:
    record = next(iter(_batch(link, place)), None)
    return bool(record and 0 < record.unix_s <= unix_s - _RECORD_S)


def _fetched(link: Console, places: range) -> Iterator[Record | None]:
    with progress("Fetching", len(places)) as advance:
        while places:
            batch = _batch(link, places[0]) or [None]  # its file may just have made room for a new one
            yield from batch
            places = places[len(batch) :]
            advance(len(batch))
