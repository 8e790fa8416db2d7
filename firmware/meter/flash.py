"""The board's storage, as `metering` asks for it: files in the root of littlefs, written whole or not at all."""

import os
import sys

if sys.implementation.name != "micropython":
    from array import array
    from io import BufferedIOBase

# Only a restart gives back machine code and a heap that has grown. This file's length tells the next start, and no
# later one, how much to leave out: 1 is the model, and 2 the radios too.
SHEDDING_FILE = "short_of_memory"


def read(name: str) -> "BufferedIOBase | None":
    return open(name, "rb") if name in os.listdir() else None  # noqa: SIM115 - the caller closes it


def replace(name: str, *pieces: "bytes | array[int]") -> None:
    with open(name + ".new", "wb") as stream:
        for piece in pieces:
            stream.write(piece)
    os.rename(name + ".new", name)


def overwrite(name: str, record: bytes) -> None:
    """In place: littlefs commits it in one step, and unlike "wb" a Ctrl-C cannot leave the file emptied."""
    try:
        with open(name, "r+b") as stream:
            stream.write(record)
    except OSError:
        replace(name, record)


def rename(name: str, new_name: str) -> None:
    os.rename(name, new_name)
