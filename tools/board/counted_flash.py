"""On MicroPython: installs the folder `release` on a littlefs that is mounted as a chip's is, and removes it again.

It prints the blocks that the release took, and the reads that removing it took.
"""

import os
import sys
from binascii import b2a_base64

import vfs

if sys.implementation.name != "micropython":
    from collections.abc import Callable

_BLOCK_BYTES, _BLOCKS = 4096, 512
_PIECE_BYTES = 1536  # as over USB


class Chip:
    def __init__(self) -> None:
        self.reads = 0
        self._bytes = memoryview(bytearray(b"\xff" * _BLOCK_BYTES * _BLOCKS))

    def readblocks(self, block: int, buffer: bytearray, offset: int = 0) -> None:
        self.reads += 1
        at = block * _BLOCK_BYTES + offset
        buffer[:] = self._bytes[at : at + len(buffer)]

    def writeblocks(self, block: int, data: bytes, offset: int = 0) -> None:
        at = block * _BLOCK_BYTES + offset
        self._bytes[at : at + len(data)] = data

    def ioctl(self, operation: int, block: int) -> int:
        if operation == 6:
            self.writeblocks(block, b"\xff" * _BLOCK_BYTES)
        return {4: _BLOCKS, 5: _BLOCK_BYTES}.get(operation, 0)


def measure(call: "Callable[..., object]", paths: "list[str]") -> None:
    """`call` is the installer's."""
    release, chip = os.getcwd() + "/release/", Chip()
    vfs.VfsLfs2.mkfs(chip)
    vfs.mount(vfs.VfsLfs2(chip), "/flash")
    os.chdir("/flash")
    free_blocks = os.statvfs("/flash")[3]
    for path in paths:
        with open(release + path, "rb") as stream:
            while piece := stream.read(_PIECE_BYTES):
                call("write", "slot_a/" + path, stream.tell() - len(piece), b2a_base64(piece))
    blocks, chip.reads = free_blocks - os.statvfs("/flash")[3], 0
    call("remove", "slot_a")
    print(blocks, chip.reads)
    assert not os.listdir()
