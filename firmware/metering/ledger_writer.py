"""Writes the ledger's two files (formats/ledger.md)."""

import struct
import sys
from array import array
from binascii import crc32

from metering.container import framed
from metering.ledger import BASE_PATH, FIRST_PART, MOST_U32, RECENT_HEAD, RECENT_PATH

if sys.implementation.name != "micropython":
    from metering.ledger import Ledger
    from nilmcore._host import const


VERSION = const(1)


def save(ledger: "Ledger") -> None:
    """On OSError nothing is lost, and the saved totals stay as they were."""
    unbooked_ws = min(ledger.pending_ws + sum(ledger.spare_ws[FIRST_PART:]), MOST_U32)
    grown_wh = [now - then for now, then in zip(ledger.wh, ledger.base_wh or ())]
    if grown_wh and max(grown_wh) <= 0xFFFF:
        record = struct.pack(RECENT_HEAD, VERSION, ledger.base, unbooked_ws, len(grown_wh))
        record += bytes(array("H", grown_wh))
        ledger.storage.overwrite(RECENT_PATH, record + struct.pack("<I", crc32(record)))
    else:
        _write_base(ledger, unbooked_ws)
    ledger.mark_saved()


def _write_base(ledger: "Ledger", unbooked_ws: int) -> None:
    if not ledger.base:
        # One that outlived its base must not meet a new base of the same number.
        ledger.storage.replace(RECENT_PATH)
    ledger.base_wh = None
    ledger.base = ledger.base % MOST_U32 + 1
    sections = {
        b"LEDG": array("I", (VERSION, ledger.base, unbooked_ws)),
        b"KEYS": array("B", "\n".join(ledger.keys).encode()),
        b"TOTS": array("I", ledger.wh),
    }
    if ledger.pasts:
        lines = ("\n".join((key,) + past) for key, past in ledger.pasts.items())
        sections[b"PAST"] = array("B", "\n".join(lines).encode())
    ledger.storage.replace(BASE_PATH, *framed(sections))
    ledger.base_wh = ledger.wh[:]
