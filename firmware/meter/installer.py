"""The board's half of a deploy, a backup and a restore. What a function returns goes back as JSON.

Over USB the host sends this text to the REPL, of a board that may be blank, so it imports nothing of ours. Over the
broker it is part of the firmware. A reply can be lost, so any call may be made twice.
"""

import binascii
import gc
import hashlib
import os
import sys

_FOLDER = 0x4000
_BLOCK_BYTES = 512
_MORE_THAN_A_CHIP_HAS = 1 << 20


def call(name: str, *arguments: object) -> object:
    functions = {
        "describe": _describe,
        "read": _read,
        "digest": _digest,
        "write": _write,
        "copy": _copy,
        "rename": _rename,
        "remove": remove,
        "restart": _restart,
    }
    return functions[name](*arguments)  # type: ignore[operator]


def _describe() -> "list[object]":
    import machine

    build = sys.implementation
    free_bytes = gc.mem_free()  # type: ignore[attr-defined]
    psram = " and PSRAM" if free_bytes > _MORE_THAN_A_CHIP_HAS else ""
    return [sys.platform, build._machine + psram, getattr(build, "_mpy", 0), machine.unique_id().hex()]


def _read(path: str, offset: int, size: int) -> "str | None":
    if not _mode(path):
        return None
    with open(path, "rb") as stream:
        stream.seek(offset)
        return binascii.b2a_base64(stream.read(size)).decode()


def _digest(path: str) -> "str | None":
    if not _mode(path):
        return None
    hashed = hashlib.sha256()
    with open(path, "rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            hashed.update(block)
    return hashed.digest().hex()


def _write(path: str, offset: int, encoded: str) -> None:
    _make_folders(path)
    with open(path, "r+b" if offset else "wb") as stream:
        stream.seek(offset)
        stream.write(binascii.a2b_base64(encoded))


def _copy(source: str, path: str, digest: str) -> bool:
    """Only if the source has that digest. True if the copy has it too."""
    if _digest(source) != digest:
        return False
    _make_folders(path)
    with open(source, "rb") as original, open(path, "wb") as stream:
        while block := original.read(_BLOCK_BYTES):
            stream.write(block)
    return _digest(path) == digest


def _rename(old: str, new: str) -> None:
    if _mode(old):
        os.rename(old, new)


def remove(path: str) -> None:
    mode = _mode(path)
    if mode & _FOLDER:
        for name in os.listdir(path):
            remove(path + "/" + name)
        os.rmdir(path)
    elif mode:
        os.remove(path)


def _restart() -> None:
    """Only into a trial that has yet to begin."""
    if _mode("main.back"):
        raise SystemExit


def _make_folders(path: str) -> None:
    folder = path.rpartition("/")[0]
    if folder and not _mode(folder):
        _make_folders(folder)
        os.mkdir(folder)


def _mode(path: str) -> int:
    try:
        return os.stat(path)[0]
    except OSError:
        return 0
