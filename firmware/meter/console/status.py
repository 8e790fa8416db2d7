"""The console's `status`."""

import os
import sys

from meter.heap import free_heaps

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.console import Board


def status(board: "Board") -> "dict[str, Any]":
    reply = board.metering.view.summary()
    reply["slot"] = sys.path[0]
    reply["update_waits"] = _exists("main.back")
    reply["time"] = board.clock.unix_s()
    reply["free_heap"], reply["free_system_heap"], reply["lowest_system_heap"] = free_heaps()
    reply["transports"] = [transport.status() for transport in board.transports]
    reply.update(board.figures)
    return reply


def _exists(path: str) -> bool:
    try:
        return bool(os.stat(path))
    except OSError:
        return False
