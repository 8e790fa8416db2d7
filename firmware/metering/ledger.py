"""Energy totals by name, in integers. What is rarely needed is in `accounts`, `ledger_reader` and `ledger_writer`.

Energy is first measured, and waits as `pending_ws` until it is settled and booked to one account. The booked mains
is the sum of the accounts, so the parts always add up.
"""

import sys

if sys.implementation.name != "micropython":
    from metering._host import Pasts, Storage
    from nilmcore._host import const

BASE_PATH = "ledger.nilm"
RECENT_PATH = "ledger.recent"

# littlefs keeps a file of up to 128 bytes inside its directory, where a save costs a twentieth of an erase.
# So the usual save is only u8 version, u32 base, u32 pending, u8 accounts, a u16 of growth for each, and a CRC.
RECENT_HEAD = "<BIIB"

# What crosses the meter with a voltage input. These accounts come first, and are no part of the mains.
IMPORT = const(0)
EXPORT = const(1)
SOLAR = const(2)
FIRST_PART = const(3)

_WS_PER_WH = const(3600)
MOST_U32 = 0xFFFFFFFF


class Ledger:
    def __init__(self, storage: "Storage", keys: "list[str]", wh: "list[int]", base: int, pending_ws: int) -> None:
        """What a base file holds. Base files are numbered from 1, so that a recent file is only added to its own."""
        self.storage = storage
        self.pending_ws = pending_ws
        self.base = base
        self.pasts: Pasts = {}
        self.keys = keys
        self.wh = wh
        self.spare_ws = [0] * len(wh)
        self.base_wh = wh[:] if base else None  # None when the next save must write a new base
        self.mark_saved()

    def add(self, account: int, energy_ws: int) -> None:
        # Integers, because a 32-bit float stops registering small loads as the total grows.
        spare_ws = self.spare_ws[account] + energy_ws
        self.spare_ws[account] = spare_ws % _WS_PER_WH
        if spare_ws >= _WS_PER_WH:
            self.wh[account] = min(self.wh[account] + spare_ws // _WS_PER_WH, MOST_U32)

    def book(self, part: int, energy_ws: int) -> None:
        """Move settled energy to `keys[part]`. Never more is booked than was measured."""
        if energy_ws > self.pending_ws:
            energy_ws = self.pending_ws
        self.pending_ws -= energy_ws
        self.add(FIRST_PART + part, energy_ws)

    def release(self) -> None:
        """Book to "other" whatever can no longer be settled, after a gap or a power cut."""
        self.book(self.keys.index("other"), self.pending_ws)

    def booked_wh(self) -> "dict[str, int]":
        return dict(zip(self.keys, self.wh[FIRST_PART:]))

    def mark_saved(self) -> None:
        """These two are all that may be published."""
        self.saved_wh: dict[str, int] = self.booked_wh()
        self.saved_grid_wh = self.wh[:FIRST_PART]
