"""Puts MicroPython on a chip. esptool is GPL, so it runs as a program of its own and is never imported."""

import logging
import re
import struct
import subprocess
import sys
from pathlib import Path

from micronilm.board.ports import find_port
from micronilm.errors import MicronilmError
from micronilm.profiles import Board, known_boards

_log = logging.getLogger(__name__)

_HEADER = struct.Struct("<BB10xH10x")  # magic, number of segments, chip id
_SEGMENT = struct.Struct("<4xI")  # its length; its bytes follow
_IMAGE_MAGIC = 0xE9
_APPLICATION_MAGIC = b"\x32\x54\xcd\xab"  # opens the first segment of an application, but not of a bootloader
_APPLICATION_ADDRESS = 0x10000
_LARGEST_IMAGE_BYTES = 16 << 20
_BAUD = 460_800
_TIMEOUT_S = 600
_DOWNLOAD = "download the .bin file for your chip from https://micropython.org/download"


def flash(image: Path, port: str | None = None, *, erase: bool = False) -> Board:
    """Write a MicroPython image at its chip's offset. The board's files survive unless `erase` is set."""
    board = _board_for(image)
    port = find_port(port)
    _log.info("Flashing the %s on %s at %#x; this takes about a minute", board.title, port, board.flash_offset)
    # With --chip, esptool refuses any other chip before it erases or writes anything.
    command = [sys.executable, "-m", "esptool", "--chip", board.chip, f"--port={port}", "--baud", str(_BAUD)]
    command += ["write-flash", *(["--erase-all"] if erase else []), hex(board.flash_offset), str(image.absolute())]
    try:
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise MicronilmError(f"esptool did not finish in {_TIMEOUT_S} s; replug the board and try again") from None
    if done.returncode:
        raise MicronilmError(_explain(" ".join(done.stderr.split()), image, board))
    return board


def _board_for(image: Path) -> Board:
    with image.open("rb") as stream:
        content = stream.read(_LARGEST_IMAGE_BYTES + 1)
    if not _HEADER.size <= len(content) <= _LARGEST_IMAGE_BYTES or content[0] != _IMAGE_MAGIC:
        raise MicronilmError(f"{image} is not an ESP32 firmware image; {_DOWNLOAD}")
    if content.startswith(_APPLICATION_MAGIC, _HEADER.size + _SEGMENT.size):
        raise MicronilmError(f"{image} is an application without its bootloader; {_DOWNLOAD}")
    chip_id = _HEADER.unpack_from(content)[2]
    boards = {board.image_chip_id: board for board in known_boards() if not board.psram}
    if chip_id not in boards:
        titles = ", ".join(board.title for board in boards.values())
        raise MicronilmError(f"{image} is for a chip (id {chip_id}) that is not supported; use one of {titles}")
    application = content[_APPLICATION_ADDRESS - boards[chip_id].flash_offset :]
    if _is_cut_short(content) or _is_cut_short(application):
        raise MicronilmError(f"{image} is cut short; {_DOWNLOAD} again")
    return boards[chip_id]


def _is_cut_short(program: bytes) -> bool:
    if len(program) < _HEADER.size or program[0] != _IMAGE_MAGIC:
        return False
    end = _HEADER.size
    for _ in range(_HEADER.unpack_from(program)[1]):
        if end + _SEGMENT.size > len(program):
            return True
        end += _SEGMENT.size + _SEGMENT.unpack_from(program, end)[0]
    return end > len(program)


def _explain(complaint: str, image: Path, board: Board) -> str:
    if other := re.search(r"This chip is (\S+), not", complaint):
        return f"{image} is for the {board.title}, but the chip is an {other[1]}; {_DOWNLOAD}"
    return f"esptool failed: {complaint}\nCheck the port, or hold BOOT while plugging the board in, and try again"
