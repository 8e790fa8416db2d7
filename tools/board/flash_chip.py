"""A flash chip kept in a file, for littlefs. It counts its erases, and can lose power in the middle of a write."""

import random
import sys

if sys.implementation.name != "micropython":
    from collections.abc import Callable

_BLOCK_BYTES = 4096
_BLOCK_COUNT, _BLOCK_SIZE, _ERASE = 4, 5, 6


class FlashChip:
    """After the blocks, the file holds a u32 count of erases for each."""

    def __init__(self, path: str, die: "Callable[[], object]") -> None:
        self.writes = 0
        self.fatal_write = -1  # the value of `writes` at which the power goes
        self._image = open(path, "r+b")  # noqa: SIM115 - used for as long as the board runs
        self._blocks = self._image.seek(0, 2) // (_BLOCK_BYTES + 4)
        self._die = die

    def readblocks(self, block: int, buffer: bytearray, offset: int = 0) -> None:
        self._image.seek(block * _BLOCK_BYTES + offset)
        self._image.readinto(buffer)

    def writeblocks(self, block: int, data: bytes, offset: int = 0) -> None:
        self._image.seek(block * _BLOCK_BYTES + offset)
        if self.writes == self.fatal_write:
            self._image.write(data[: random.randrange(len(data))])
            self._die()
        self._image.write(data)
        self.writes += 1

    def ioctl(self, operation: int, block: int) -> int:
        if operation == _ERASE:
            self.writeblocks(block, b"\xff" * _BLOCK_BYTES)
            self._image.seek(self._blocks * _BLOCK_BYTES + 4 * block)
            erases = int.from_bytes(self._image.read(4), "little") + 1
            self._image.seek(-4, 1)
            self._image.write(erases.to_bytes(4, "little"))
        return {_BLOCK_COUNT: self._blocks, _BLOCK_SIZE: _BLOCK_BYTES}.get(operation, 0)
