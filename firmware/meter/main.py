"""The entry point, which the board's main.py calls."""

import gc
import os
import sys
import time

import machine

from meter import flash
from meter.heap import drop_overlays
from meter.startup import assemble

if sys.implementation.name != "micropython":
    from meter.loop import Loop
    from metering._host import Storage
    from nilmcore._host import const

# Collecting often keeps what lasts together, and so leaves whole blocks free: first for the model's tables.
_STARTING_GARBAGE_BYTES = const(2048)
_SETTLED_S = const(3600)  # a meter that has run this long fits, and needs only a fresh heap


def run(folder: str) -> None:
    """`folder` holds the settings and the model. Returns only by Ctrl-C; after a bug it restarts the board."""
    loop, shed = None, _take_shedding()
    try:
        loop = start(folder, shed, flash)
        loop.run(machine.WDT)
    except SystemExit:  # an update has arrived
        machine.reset()
    except Exception as error:
        too_large = isinstance(error, MemoryError) and not (loop and loop.figures["uptime_s"] > _SETTLED_S)
        loop = None
        sys.print_exception(error)  # type: ignore[attr-defined]
        time.sleep(10)  # room for a Ctrl-C, if it happens at every start
        try:
            if too_large:
                flash.replace(flash.SHEDDING_FILE, bytes(min(shed + 1, 2)))
        finally:
            machine.reset()


def start(folder: str, shed: int, storage: "Storage") -> "Loop":
    gc.threshold(_STARTING_GARBAGE_BYTES)  # type: ignore[attr-defined]
    loop = assemble(folder, shed, storage)
    drop_overlays()
    gc.collect()
    gc.threshold(gc.mem_free() // 16)  # type: ignore[attr-defined]
    return loop


def _take_shedding() -> int:
    try:
        shed = os.stat(flash.SHEDDING_FILE)[6]
        os.remove(flash.SHEDDING_FILE)
    except OSError:
        return 0
    return shed
