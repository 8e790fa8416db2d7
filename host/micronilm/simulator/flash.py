"""Fills the folder that serves as a simulated board's flash."""

import json
import shutil
from pathlib import Path
from typing import Any

from micronilm.board import layout
from micronilm.interpreter import NATIVE_ARCHITECTURE
from micronilm.mpy import compile_package

REAL_POWER = {"voltage": {"pin": 35}}


def install(folder: Path, model: bytes | None = None, settings: dict[str, Any] | None = None) -> None:
    """What `deploy` would leave on the board. Totals, finds and calibration stay as they are."""
    slot = folder / layout.SLOTS[0]
    if slot.exists():
        shutil.rmtree(slot)
    for package in ("nilmcore", "meter"):
        compile_package(package, NATIVE_ARCHITECTURE, slot)
    defaults = {"version": 1, "node": "simulated", "measure": REAL_POWER}
    (slot / layout.SETTINGS).write_text(json.dumps(defaults | (settings or {})), encoding="utf-8")
    if model is not None:
        (slot / layout.MODEL).write_bytes(model)
    (folder / layout.BOOT_FILE).write_text(layout.boot_script(slot.name), encoding="utf-8")


def active_slot(folder: Path) -> str | None:
    boot_file = folder / layout.BOOT_FILE
    return layout.active_slot(boot_file.read_text(encoding="utf-8")) if boot_file.is_file() else None


def measure_section(folder: Path) -> Any:
    """The clamps that the board has been told of. The simulator wires up just those."""
    try:
        return json.loads((folder / str(active_slot(folder)) / layout.SETTINGS).read_bytes())["measure"]
    except (OSError, ValueError, LookupError, TypeError):
        return {}  # the firmware says what is wrong


def provision(folder: Path, house: Any, model: Path | None, config: Path | None) -> dict[str, Any]:
    install(folder, model.read_bytes() if model else None)
    return {}
