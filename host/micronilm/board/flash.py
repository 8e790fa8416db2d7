"""Puts MicroPython on a chip. esptool is GPL, so it runs as a program of its own and is never imported."""

import logging
import re
import struct
import subprocess
import sys
from pathlib import Path

from micronilm.board.ports import find_port
from micronilm.boards import Board, known_boards
from micronilm.errors import MicronilmError

_log = logging.getLogger(__name__)

# The first byte, the chip's id, and the word with which an application (but not a bootloader) describes itself.
_HEADER = struct.Struct("<B11xH18xI")
_IMAGE_MAGIC = 0xE9
_APPLICATION_MAGIC = 0xABCD5432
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
        magic, chip_id, description = _HEADER.unpack(stream.read(_HEADER.size).ljust(_HEADER.size, b"\0"))
    if magic != _IMAGE_MAGIC or not _HEADER.size < image.stat().st_size <= _LARGEST_IMAGE_BYTES:
        raise MicronilmError(f"{image} is not an ESP32 firmware image; {_DOWNLOAD}")
    if description == _APPLICATION_MAGIC:
        raise MicronilmError(f"{image} is an application without its bootloader; {_DOWNLOAD}")
    boards = {board.image_chip_id: board for board in known_boards()}
    if chip_id not in boards:
        titles = ", ".join(board.title for board in boards.values())
        raise MicronilmError(f"{image} is for a chip (id {chip_id}) that is not supported; use one of {titles}")
    return boards[chip_id]


def _explain(complaint: str, image: Path, board: Board) -> str:
    if other := re.search(r"This chip is (\S+), not", complaint):
        return f"{image} is for the {board.title}, but the chip is an {other[1]}; {_DOWNLOAD}"
    return f"esptool failed: {complaint}\nCheck the port, or hold BOOT while plugging the board in, and try again"
