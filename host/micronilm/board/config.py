"""Reads meter.toml, and turns it into the settings that a board stores."""

import json
import logging
import re
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from micronilm.board.offsets import zone_settings
from micronilm.board.radios.config import RADIO_SECTIONS, RadioConfig
from micronilm.discovery.labels import REGIONS, load_map
from micronilm.errors import MicronilmError
from micronilm.profiles import DEFAULT_BOARD, Board, load_board
from nilmcore.limits import MOST_WATTS
from nilmcore.measuring.wiring import inputs_of, read_wiring

Table = dict[str, Any]

_log = logging.getLogger(__name__)

_SETTINGS_VERSION = 1
_LARGEST_CONFIG_BYTES = 64 * 1024
_LARGEST_SETTINGS_BYTES = 4096
_TEXT_KEYS = ("name", "board", "timezone", "region")
_FOR_SERVE = ("source", "home_assistant", "plugs", "web", "report")  # so that one file will do for both
_MEASURING_KEYS = {
    "mains": ("volts", "hz"),
    "clamps": ("pin", "amps_per_volt", "phase_deg", "solar"),
    "voltage": ("pin", "volts_per_volt"),
}


@dataclass(frozen=True)
class Config:
    node: str | None
    board: str | None
    region: str | None  # a name map's name or path
    general: Table  # settings that go to the board as they are
    mains: Table
    clamps: list[Table]
    voltage: Table | None
    radios: RadioConfig

    @property
    def quantity(self) -> str:
        return "apparent" if self.voltage is None else "real"

    def measure(self, board: Board) -> Table:
        """As `wired`, once it has been checked against the chip."""
        section = self.wired(board)
        for one in inputs_of(read_wiring(section)):
            if one.pin not in board.adc_pins:
                raise MicronilmError(f"pin {one.pin} is not an ADC1 pin of the {board.title}; use {board.adc_pins}")
        return section

    def settings(
        self,
        board: Board,
        node: str,
        previous: Table | None = None,
        appliances: Sequence[str] = (),
        new_key: bool = False,
    ) -> Table:
        """All of settings.json. `node` is used if the file gives no name; `previous` is what the board holds."""
        if self.radios.uses_wifi + self.radios.uses_ble > board.radios_at_once:
            raise MicronilmError(f"the {board.title} has memory for one radio; remove [ble] or [wifi] and [mqtt]")
        settings = {"version": _SETTINGS_VERSION, "node": self.node or node, "measure": self.measure(board)}
        for one in inputs_of(read_wiring(settings["measure"])):
            if node and one.pin in board.strapping_pins:
                _log.warning(
                    "GPIO%d is a strapping pin of the %s, so an input there may keep it from booting; "
                    "use another pin, or for five inputs another chip",
                    one.pin,
                    board.title,
                )
        settings |= self.general | self.radios.settings(previous or {}, appliances, new_key)
        if len(json.dumps(settings)) > _LARGEST_SETTINGS_BYTES:
            raise MicronilmError(f"the settings take over {_LARGEST_SETTINGS_BYTES} bytes; shorten the longest ones")
        return settings

    def wired(self, board: Board) -> Table:
        """The "measure" settings, with the board's own pins where the file names none."""
        voltage = None if self.voltage is None else {"pin": board.voltage_pin, **self.voltage}
        named = [table.get("pin") for table in (*self.clamps, voltage or {})]
        free = (pin for pin in (*board.clamp_pins, *board.adc_pins) if pin not in named)
        clamps = [clamp if "pin" in clamp else {"pin": next(free, 0), **clamp} for clamp in self.clamps]
        section = {**self.mains, "range_mv": board.range_mv, "clamps": clamps}
        return section | {"voltage": voltage} if voltage else section


def load_config(path: Path | None) -> Config:
    """A checked configuration. With no file: one clamp at 230 V and 50 Hz, reporting over USB alone."""
    try:
        return _checked(_parse(path), path.parent) if path else _checked({}, Path())
    except (MicronilmError, ValueError) as error:
        raise MicronilmError(f"{path}: {error}") from error


def _parse(path: Path) -> Table:
    with path.open("rb") as stream:
        content = stream.read(_LARGEST_CONFIG_BYTES + 1)
    if len(content) > _LARGEST_CONFIG_BYTES:
        raise MicronilmError(f"over {_LARGEST_CONFIG_BYTES // 1024} KiB is too large for a meter.toml; check the path")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise MicronilmError("not UTF-8 text; save it again as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MicronilmError(f"not valid TOML: {error}") from None


def _checked(document: Table, folder: Path) -> Config:
    document = {key: value for key, value in document.items() if key not in _FOR_SERVE}
    _only(document, (*_TEXT_KEYS, "event_w", *_MEASURING_KEYS, *RADIO_SECTIONS), "the top of the file")
    for key in _TEXT_KEYS:
        if not isinstance(document.get(key, ""), str):
            raise MicronilmError(f"{key} must be text in quotes")
    node, region, clamps = document.get("name"), document.get("region"), document.get("clamps", [{}])
    if node is not None and not re.fullmatch(r"[a-z0-9_]{1,24}", node):
        raise MicronilmError("name must be 1 to 24 lower-case letters, digits or underscores")
    if not isinstance(clamps, list):
        raise MicronilmError("start each clamp with [[clamps]], in double brackets")
    config = Config(
        node=node,
        board=document.get("board"),
        region=region if region is None or region in REGIONS else str(folder / region),
        general=_general(document),
        mains=_only(document.get("mains", {}), _MEASURING_KEYS["mains"], "[mains]"),
        clamps=[_only(clamp, _MEASURING_KEYS["clamps"], "[[clamps]]") for clamp in clamps],
        voltage=_only(document["voltage"], _MEASURING_KEYS["voltage"], "[voltage]") if "voltage" in document else None,
        radios=RadioConfig.from_toml(document),
    )
    if len(config.mains) == 1:
        raise MicronilmError("[mains] needs both volts and hz")
    if config.region is not None:
        load_map(config.region)
    if config.board:
        config.settings(load_board(config.board), "")  # made only to be checked
    else:  # whether the pins and the radios suit the chip must wait until it is known
        read_wiring(config.wired(load_board(DEFAULT_BOARD)))
    return config


def _general(document: Table) -> Table:
    general = {"time": zone_settings(document.get("timezone", "UTC"))}
    if "event_w" not in document:
        return general
    if type(document["event_w"]) is not int or not 0 < document["event_w"] <= MOST_WATTS:
        raise MicronilmError(f"event_w must be a whole number from 1 to {MOST_WATTS}")
    return general | {"event_w": document["event_w"]}


def _only(table: object, keys: Collection[str], where: str) -> Table:
    if not isinstance(table, dict):
        raise MicronilmError(f"{where} must be a section with its own heading")
    if unknown := [key for key in table if key not in keys]:
        raise MicronilmError(f"{unknown[0]!r} does not belong in {where}, which takes {', '.join(keys)}")
    return table
