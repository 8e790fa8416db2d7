"""The board's half of a deploy. This file is never imported: `Remote` sends its text to the board's REPL.

What a function returns goes back as JSON.
"""

import binascii
import hashlib
import json
import os
import sys

import machine

if sys.implementation.name != "micropython":
    from typing import BinaryIO

_FOLDER = 0x4000
_BLOCK_BYTES = 1536

_writing: "BinaryIO"

# The meter's watchdog cannot be stopped, so every call feeds it. It also restarts a board that is abandoned here.
_watchdog = machine.WDT(timeout=120_000)


def call(name: str, *arguments: object) -> None:
    _watchdog.feed()
    print(json.dumps(globals()[name](*arguments)))


def describe() -> "list[object]":
    build = sys.implementation
    return [sys.platform, build._machine, getattr(build, "_mpy", 0), machine.unique_id().hex()]


def read(path: str, offset: int) -> "str | None":
    try:
        with open(path, "rb") as stream:
            stream.seek(offset)
            return binascii.b2a_base64(stream.read(_BLOCK_BYTES)).decode()
    except OSError:
        return None


def digest(path: str) -> "str | None":
    hashed = hashlib.sha256()
    try:
        with open(path, "rb") as stream:
            while block := stream.read(_BLOCK_BYTES):
                hashed.update(block)
    except OSError:
        return None
    return hashed.digest().hex()


def begin(path: str) -> None:
    global _writing
    parts = path.split("/")
    for depth in range(1, len(parts)):
        if not _mode("/".join(parts[:depth])):
            os.mkdir("/".join(parts[:depth]))
    _writing = open(path, "wb")  # noqa: SIM115


def append(encoded: str) -> None:
    _writing.write(binascii.a2b_base64(encoded))


def append_file(path: str) -> None:
    with open(path, "rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            _writing.write(block)


def end() -> None:
    _writing.close()


def rename(old: str, new: str) -> None:
    os.rename(old, new)


def remove(path: str) -> None:
    mode = _mode(path)
    if mode & _FOLDER:
        for name in os.listdir(path):
            remove(path + "/" + name)
        os.rmdir(path)
    elif mode:
        os.remove(path)


def _mode(path: str) -> int:
    try:
        return os.stat(path)[0]
    except OSError:
        return 0
