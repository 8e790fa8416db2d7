"""Prepares a MicroPython process that believes it is a board."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from micronilm.board.toolchain.interpreter import NATIVE_ARCHITECTURE, find_micropython
from micronilm.board.toolchain.mpy import compiled, module_files, write_files
from micronilm.board.toolchain.shrink import shrunk
from micronilm.errors import MicronilmError
from micronilm.simulator.flash import measure_section
from micronilm.simulator.standins.chip import Machine
from micronilm.table.spans import held_s

_STANDINS = Path(__file__).parent / "standins"
_BORROWED = ("nilmcore.measuring.window", "nilmcore.measuring.wiring", "nilmcore.tables")  # `deploy` renames its own


class Rig:
    """The files that a simulated board needs outside its flash, in a scratch folder."""

    def __init__(self, scratch: Path, house: pd.DataFrame, heap_kib: int) -> None:
        if house.empty:
            raise MicronilmError("the table has no readings")
        times_s = house["time"].to_numpy()
        rows = np.empty(len(house), [("time", "<i8"), ("watts", "<u4"), ("seconds", "<u4")])  # house.ROW
        rows["time"], rows["watts"] = times_s, house["mains"]
        rows["seconds"] = held_s(times_s)
        self.first_s = int(times_s[0])
        self.row_ends_s = np.cumsum(rows["seconds"], dtype=np.int64)  # with the gaps cut out
        self.folder = scratch
        rows.tofile(scratch / "rows")
        files = module_files(NATIVE_ARCHITECTURE, *_BORROWED)
        for path in _STANDINS.glob("*.py"):
            code = compiled(shrunk(path.read_text(encoding="utf-8")), path.name, NATIVE_ARCHITECTURE)
            files[f"micronilm/simulator/standins/{path.stem}.mpy"] = code
        write_files(scratch, files)
        self.interpreter = [str(find_micropython()), "-X", f"heapsize={heap_kib}K"]
        self.environment = {**os.environ, "MICROPYPATH": str(scratch)}

    def boot_arguments(self, flash: Path, options: Mapping[str, Any]) -> list[str]:
        """What follows `interpreter`. The process must start in `flash`."""
        defaults = {
            "first_row": 0,
            "unix_s": self.first_s,
            "endless": False,
            "speed": 0,
            "rtc_offset_s": 0,
            "measure": measure_section(flash),
            "flaws": {},
            "plug": False,
            "slot": None,
            "run_main": True,
            "reset_cause": Machine.PWRON_RESET,
        }
        (self.folder / "options.json").write_text(json.dumps({**defaults, **options}), encoding="utf-8")
        return [str(_STANDINS / "start.py")]
