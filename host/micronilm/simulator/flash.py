"""Fills the folder that serves as a simulated board's flash."""

import dataclasses
import json
import shutil
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pandas as pd

from meter.adc.sampler import CALIBRATION_FILE
from meter.flash import SHEDDING_FILE
from micronilm.board import layout
from micronilm.board.config import load_config
from micronilm.board.payload import Payload
from micronilm.board.radios.sealed import keep_key
from micronilm.board.target import SIMULATED_NODE
from micronilm.board.toolchain.interpreter import NATIVE_ARCHITECTURE
from micronilm.board.toolchain.mpy import module_files, write_files
from micronilm.errors import MicronilmError
from micronilm.profiles import DEFAULT_BOARD, load_board
from micronilm.simulator.standins.frontend import FrontEnd
from micronilm.table.frames import quantity_of
from nilmcore.measuring.wiring import read_wiring

_WATTS_A_CLAMP = 16_000  # the default clamp clips a little above this
_STOPPED_CLOCK = SimpleNamespace(ticks_us=int)


def install(folder: Path, model: bytes | None = None, settings: dict[str, Any] | None = None) -> None:
    """What `deploy` would leave on the board. Totals, finds and calibration stay as they are."""
    slot = folder / layout.SLOTS[0]
    for name in layout.SLOTS:
        shutil.rmtree(folder / name, ignore_errors=True)
    for name in layout.UNDONE, layout.BOOT_FILE_IF_FAILED, layout.BOOT_FILE_ON_TRIAL:
        (folder / name).unlink(missing_ok=True)
    (folder / SHEDDING_FILE).unlink(missing_ok=True)  # a run through a table ends where a board would restart
    write_files(slot, module_files(NATIVE_ARCHITECTURE))  # the stand-ins reach into it by name
    defaults = {"version": 1, "node": SIMULATED_NODE, "measure": {"voltage": {"pin": 35}}}
    (slot / layout.SETTINGS).touch(0o600)  # it holds passwords
    (slot / layout.SETTINGS).write_text(json.dumps(defaults | (settings or {})), encoding="utf-8")
    if model is not None:
        (slot / layout.MODEL).write_bytes(model)
    (folder / layout.BOOT_FILE).write_text(layout.boot_script(slot.name), encoding="utf-8")


def active_slot(folder: Path) -> str | None:
    boot_file = folder / layout.BOOT_FILE
    return layout.active_slot(boot_file.read_text(encoding="utf-8")) if boot_file.is_file() else None


def trial_waits(folder: Path) -> bool:
    return any((folder / name).exists() for name in (layout.BOOT_FILE_IF_FAILED, layout.BOOT_FILE_ON_TRIAL))


def measure_section(folder: Path) -> Any:
    """The clamps that the board has been told of. The simulator wires up just those."""
    return _settings(folder).get("measure", {})


def provision(
    folder: Path, house: pd.DataFrame, payload: Payload | None, config: Path | None, region: str | None
) -> bool:
    """Deploy to `folder`, and calibrate it. With no `config` the parts suit the house. True if it will use Wi-Fi."""
    if folder.exists() and not active_slot(folder) and any(folder.iterdir()):
        raise MicronilmError(f"{folder} holds other files; give --flash an empty folder, or one from an earlier run")
    stated = load_config(config)
    wanted = dataclasses.replace(stated, node=None)  # never under a real meter's name or key
    if not config:
        quantity = payload and payload.quantity or quantity_of(house)
        clamps = min(3, 1 + int(house["mains"].max()) // _WATTS_A_CLAMP)
        wanted = dataclasses.replace(wanted, clamps=[{}] * clamps, voltage={} if quantity == "real" else None)
    board = load_board(wanted.board or DEFAULT_BOARD)
    measure = wanted.measure(board)
    payload = payload or Payload.blank(region or wanted.region, read_wiring(measure).hz, wanted.quantity)
    payload.check_quantity(wanted.quantity)
    install(folder, payload.data, wanted.settings(board, SIMULATED_NODE, _settings(folder), payload.appliances))
    keep_key(_settings(folder), stated.node)
    if not (folder / CALIBRATION_FILE).exists():
        (folder / CALIBRATION_FILE).write_text(json.dumps(FrontEnd(measure, _STOPPED_CLOCK).calibration()))
    return wanted.radios.uses_wifi


def _settings(folder: Path) -> dict[str, Any]:
    try:
        slot = layout.slot_to_try((folder / layout.BOOT_FILE).read_text(encoding="utf-8")) or active_slot(folder)
        return dict(json.loads((folder / str(slot) / layout.SETTINGS).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}  # the firmware says what is wrong
