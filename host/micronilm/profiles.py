"""The boards that micronilm knows, from the files in boards/."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from micronilm.errors import MicronilmError

DEFAULT_BOARD = "esp32"

_CHECKOUT = Path(__file__).parents[2] / "boards"
_PACKAGED = Path(__file__).parent / "board_files"  # where the wheel carries that folder
_FOLDER = _PACKAGED if _PACKAGED.is_dir() else _CHECKOUT


@dataclass(frozen=True)
class Board:
    name: str
    title: str
    chip: str
    image_chip_id: int
    flash_offset: int
    architecture: str
    first_heap_kib: int
    code_in_heap: bool
    system_heap_bytes: int
    model_bytes: int
    adc_pins: list[int]
    clamp_pins: list[int]
    voltage_pin: int
    range_mv: list[int]
    radios_at_once: int
    strapping_pins: Sequence[int] = ()
    code_only_bytes: int = 0
    psram: bool = False


def board_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load_board(name: str) -> Board:
    if name not in board_names():
        raise MicronilmError(f"there is no board called {name!r}; choose one of {', '.join(board_names())}")
    return Board(name=name, **tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8")))


def known_boards() -> list[Board]:
    return [load_board(name) for name in board_names()]
