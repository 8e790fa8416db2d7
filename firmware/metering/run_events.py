"""Makes events of the runs, and keeps those under way in a file, so that a restart repeats none and loses none."""

import struct
import sys
from binascii import crc32

from nilmcore.runs import LENGTH_S, RUN_FIELDS, RUNNING, STAGE, WH

if sys.implementation.name != "micropython":
    from typing import Any

    from metering._host import Storage
    from metering.runs import Runs
    from metering.view import View
    from nilmcore._host import const

RUNS_PATH = "runs.recent"  # formats/runs.md
_VERSION = const(1)
_RUN_BYTES = const(12)
_MOST_UNSENT = const(8)


def new_events(view: "View", storage: "Storage") -> "list[dict[str, Any]]":
    """As the serial line has them. They are also left in the view for Home Assistant."""
    runs, lines = view.runs, []
    runs.has_news = False
    for part, one in enumerate(runs.ids):
        details = {}
        if one in runs.told and not runs.is_running(part):
            runs.told.remove(one)
            event, at = "finished", part * RUN_FIELDS
            details = {"duration_s": runs.table[at + LENGTH_S], "wh": runs.table[at + WH]}
        elif one not in runs.told and runs.is_running(part) and runs.tells(part):
            runs.told.append(one)
            event = "started"
        else:
            continue
        lines.append(dict(details, type="run", time=view.unix_s, appliance=view.names[part], event=event))
        view.unsent[:] = view.unsent[1 - _MOST_UNSENT :] + [(one, dict(details, event_type=event))]
    try:
        save_runs(runs, storage)
    except OSError:
        pass  # a flash that fails shows when the totals are saved
    return lines


def save_runs(runs: "Runs", storage: "Storage") -> None:
    record = b""
    for part, one in enumerate(runs.ids):
        if runs.is_running(part) and (runs.tells(part) or one in runs.told):
            at = part * RUN_FIELDS
            record += struct.pack("<III", crc32(one.encode()), runs.table[at + LENGTH_S], runs.table[at + WH])
    if record != runs.saved:
        whole = bytes((_VERSION, len(record) // _RUN_BYTES)) + record
        storage.overwrite(RUNS_PATH, whole + struct.pack("<I", crc32(whole)))
        runs.saved = record


def resume_runs(runs: "Runs", storage: "Storage") -> None:
    """A file that cannot be read holds no runs."""
    runs.saved = record = _stored(storage)
    for first in range(0, len(record), _RUN_BYTES):
        code, length_s, wh = struct.unpack_from("<III", record, first)
        for part, one in enumerate(runs.ids):
            if crc32(one.encode()) == code and one not in runs.told and not (length_s | wh) >> 29:
                at = part * RUN_FIELDS
                runs.table[at + STAGE], runs.table[at + LENGTH_S], runs.table[at + WH] = RUNNING, length_s, wh
                runs.told.append(one)


def _stored(storage: "Storage") -> bytes:
    try:
        if stream := storage.read(RUNS_PATH):
            with stream:
                head = stream.read(2)
                if len(head) == 2 and head[0] == _VERSION:
                    record = stream.read(head[1] * _RUN_BYTES)
                    if stream.read(4) == struct.pack("<I", crc32(head + record)):
                        return record
    except OSError:
        pass
    return b""
