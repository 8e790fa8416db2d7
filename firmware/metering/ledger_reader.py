"""Reads the ledger's two files at start-up (formats/ledger.md)."""

import struct
import sys
from binascii import crc32

from metering.accounts import MOST_PARTS
from metering.ledger import BASE_PATH, FIRST_PART, RECENT_HEAD, RECENT_PATH, Ledger
from metering.ledger_writer import VERSION
from nilmcore.sections import read_sections, require, take

if sys.implementation.name != "micropython":
    from array import array

    from metering._host import Storage

DAMAGED = "the saved totals were damaged, so some or all of them have gone back"


def resume(storage: "Storage") -> "tuple[Ledger, bool]":
    """The ledger as last saved, and True. If a file is damaged: as much as can be trusted, and False."""
    ledger = Ledger(storage, [], [0] * FIRST_PART, 0, 0)
    try:
        if base := storage.read(BASE_PATH):
            with base:
                ledger = _from_base(storage, read_sections(base))
            if recent := storage.read(RECENT_PATH):
                with recent:
                    _add_recent(ledger, recent.read(128))
    except (OSError, ValueError):
        path = RECENT_PATH if ledger.base else BASE_PATH
        try:
            storage.rename(path, path + ".bad")  # a later version, or its owner, may still make sense of it
        except OSError:
            pass
        return ledger, False
    return ledger, True


def _from_base(storage: "Storage", sections: "dict[bytes, array[int]]") -> Ledger:
    version, base, pending_ws = take(sections, b"LEDG", "I", 3)
    keys = bytes(take(sections, b"KEYS", "B")).decode().split("\n")
    require(version == VERSION and base, "LEDG")
    require(len(set(keys)) == len(keys) <= MOST_PARTS and "mains" not in keys, "KEYS")
    ledger = Ledger(storage, keys, list(take(sections, b"TOTS", "I", FIRST_PART + len(keys))), base, pending_ws)
    if b"PAST" in sections:
        lines = bytes(take(sections, b"PAST", "B")).decode().split("\n")
        require(len(lines) % 3 == 0, "PAST")
        ledger.pasts = {keys[keys.index(lines[at])]: (lines[at + 1], lines[at + 2]) for at in range(0, len(lines), 3)}
    return ledger


def _add_recent(ledger: Ledger, record: bytes) -> None:
    if not record:
        return
    require(len(record) >= 14, "cut short")
    version, base, pending_ws, accounts = struct.unpack_from(RECENT_HEAD, record)
    end = 10 + 2 * accounts
    require(version == VERSION and record[end : end + 4] == struct.pack("<I", crc32(record[:end])), "checksum")
    if base == ledger.base:  # otherwise it is older than the base, which holds all that it does
        require(accounts == FIRST_PART + len(ledger.saved_wh), "accounts")
        for account, grown_wh in enumerate(struct.unpack_from(f"<{accounts}H", record, 10)):
            ledger.add(account, grown_wh * 3600)
        ledger.pending_ws = pending_ws
        ledger.mark_saved()
