"""The console's `selftest`."""

import os
import sys

from meter.flash import replace
from nilmcore.edges import detect_edge, new_detector, new_median, running_median

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.console import Board


def selftest(board: "Board") -> "dict[str, Any]":
    checks = {
        "kernels": _kernels_work(),
        "flash": _flash_works(),
        "clamps": board.metering.view.mains_w is not None,
        "model": board.metering.view.mode != "mains",
        "clock": board.clock.unix_s() is not None,
        "radios": not any(transport.problem for transport in board.transports),
    }
    return {"passed": all(checks.values()), "checks": checks, "problem": board.metering.view.problem}


def _kernels_work() -> bool:
    """The machine code must drop a spike, and join a fall that takes two readings."""
    median, detector = new_median(3), new_detector()
    readings = (900, 900, 65535, 900, 900, 500, 100, 100, 100)
    return [detect_edge(detector, running_median(median, 3, watts), 15, 60) for watts in readings] == [0] * 8 + [-800]


def _flash_works() -> bool:
    path, pattern = "selftest", bytes(range(256))
    try:
        replace(path, pattern)
        with open(path, "rb") as stream:
            found = stream.read()
        os.remove(path)
    except OSError:
        return False
    return found == pattern
