"""The first start of a new release, which must prove itself. formats/release.md has the steps.

Whatever goes wrong before it has passed, a restart undoes the update.
"""

import os
import sys

from meter import flash
from meter.heap import free_heaps
from meter.installer import remove
from meter.main import start

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.loop import Loop
    from metering.books import Metering
    from nilmcore._host import const

_LEAST_READINGS = const(3)
_LEAST_REMOTE_READINGS = const(30)  # nobody is there with a cable, so it must show more
_LONGEST_S = const(240)  # four tries at joining a network; the totals cannot be saved meanwhile
_DESK_WAIT_S = const(20)  # over USB, a network that is out of reach is no fault
_LEAST_RADIO_BYTES = const(12000)  # at its lowest: half as much again as the meter would restart at


def run(folder: str, old_folder: str, came_remotely: bool) -> None:
    """Returns or raises when it is time to restart. What it raises is why the release failed."""
    storage = _ReadOnly()
    loop = start(folder, 0, storage)
    loop.transports.append(_Judge(loop, storage, came_remotely))
    if loop.broker:
        loop.broker.diversion = f"micronilm/{loop.metering.view.node}/the-meter/trial"
    try:
        loop.run(lambda **_: None)  # the trial's watchdog is left unfed
    except SystemExit as ending:
        if not storage.writable:
            raise RuntimeError(ending.args[0])
    remove(old_folder)


class _ReadOnly:
    """A storage that takes nothing until `writable`, so that the old release finds its files as it left them."""

    writable = False
    unreadable = ""

    def read(self, name: str) -> "Any":
        return flash.read(name)

    def replace(self, name: str, *pieces: "Any") -> None:
        self._flash().replace(name, *pieces)

    def overwrite(self, name: str, record: bytes) -> None:
        self._flash().overwrite(name, record)

    def rename(self, name: str, new_name: str) -> None:
        """Asked only at the start, to set aside a file that seems damaged. The old release may well read it."""
        self.unreadable = name

    def _flash(self) -> "Any":
        if not self.writable or self.unreadable:  # after the restart, that is set aside and not written over
            raise OSError("the release is on trial")
        return flash


class _Judge:
    """To the loop it is one more transport. It ends the loop with SystemExit, which no radio's guard catches."""

    problem = ""

    def __init__(self, loop: "Loop", storage: _ReadOnly, came_remotely: bool) -> None:
        self._loop, self._storage, self._came_remotely = loop, storage, came_remotely
        self._readings = 0
        self._is_over = False

    def poll(self) -> None:
        pass

    def status(self) -> "dict[str, object]":
        return {"transport": "trial"}

    def publish(self, metering: "Metering") -> None:
        if not self._is_over and (fault := self._verdict(metering)) is not None:
            self._is_over = True
            raise SystemExit(fault)

    def _verdict(self, metering: "Metering") -> "str | None":
        """Why it failed, "" if it passed, or None for now."""
        view, loop, remotely = metering.view, self._loop, self._came_remotely
        broker, uptime_s = loop.broker, loop.figures["uptime_s"]
        self._readings += view.mains_w is not None or not remotely  # on a desk it may have no clamp
        if view.mode == "mains" or not loop.sampler:
            return view.problem
        if remotely and self._storage.unreadable:
            return "it cannot read " + self._storage.unreadable
        if self._readings < (_LEAST_REMOTE_READINGS if remotely else _LEAST_READINGS):
            awaited = "it could not measure the mains"
        elif not (broker and broker.reached) and (remotely or (broker and uptime_s < _DESK_WAIT_S)):
            awaited = "it did not reach the broker"
        else:
            return self._pass()
        if uptime_s < _LONGEST_S:
            return None
        return awaited + (": " + view.problem if view.problem else "")

    def _pass(self) -> str:
        lowest_bytes = free_heaps()[2]
        if self._loop.guards_radios and lowest_bytes is not None and lowest_bytes < _LEAST_RADIO_BYTES:
            return f"it left the radios only {lowest_bytes} bytes; compile a smaller model, or use one radio"
        os.rename("main.next", "main.py")
        self._storage.writable = True
        os.remove("main.undo")
        return ""
