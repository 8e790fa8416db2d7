"""Works out what is at the other end."""

import re
from dataclasses import dataclass

from micronilm.board.files import Files
from micronilm.errors import MicronilmError
from micronilm.profiles import DEFAULT_BOARD, Board, known_boards, load_board

# sys.implementation._mpy holds the .mpy format in bits 0-7, the native sub-version in 8-9 and the processor in 10-13.
_MPY_FORMAT = 6
_NATIVE_SUBVERSION = 3
_ARCHITECTURES = {2: "x64", 10: "xtensawin", 11: "rv32imc"}
_SIMULATED_PLATFORMS = ("linux", "darwin")

SIMULATED_NODE = "simulated"  # so that a trial on the owner's broker leaves a real meter's entities alone


@dataclass(frozen=True)
class Target:
    board: Board
    architecture: str | None  # None: only bytecode will run
    node: str  # a name for the meter, from its chip's serial number
    simulated: bool


def identify(files: Files, configured: str | None) -> Target:
    """`configured` is the board that meter.toml names, if any."""
    platform, machine, mpy, serial_number = files.call("describe")
    if mpy & 0xFF != _MPY_FORMAT:
        raise MicronilmError("the board's MicroPython cannot load this firmware; install 1.29 with `micronilm flash`")
    architecture = _ARCHITECTURES.get(mpy >> 10 & 15) if mpy >> 8 & 3 == _NATIVE_SUBVERSION else None
    simulated = platform in _SIMULATED_PLATFORMS
    board = load_board(configured or DEFAULT_BOARD) if simulated else _board_of(machine)
    wanted = load_board(configured) if configured else board
    if wanted.chip != board.chip:
        raise MicronilmError(f"the configuration is for {configured}, but this is an {board.title}; correct `board`")
    if wanted.psram and not board.psram:
        raise MicronilmError(
            f"the configuration is for {configured}, but the board shows no PSRAM; for octal PSRAM flash the "
            f'SPIRAM_OCT image, or else deploy with board = "{board.name}"'
        )
    return Target(wanted, architecture, f"micronilm_{serial_number[-6:]}", simulated)


def _board_of(machine: str) -> Board:
    """`machine` reads like "ESP32C3 module with ESP32C3", and may end in " and PSRAM"."""
    chip = re.match(r"esp32([chps]\d+)?", machine.rpartition(" with ")[2].lower().replace("-", ""))
    for board in sorted(known_boards(), key=lambda board: not board.psram):
        if chip and board.chip == chip[0] and (machine.endswith(" and PSRAM") or not board.psram):
            return board
    raise MicronilmError(f"{machine} is not supported; use one of {', '.join(one.title for one in known_boards())}")
