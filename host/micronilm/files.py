"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from micronilm.errors import MicronilmError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path with the same suffix, which takes the place of `path` only if the block succeeds."""
    if path.is_char_device() or path.is_fifo():
        yield path
        return
    if path.is_dir() or not path.parent.is_dir():
        raise MicronilmError(f"cannot write {path}: name a file in a folder that exists")
    path = path.resolve()
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def refuse_to_overwrite(output: Path, *inputs: Path) -> None:
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise MicronilmError(f"{output} is also an input; choose another name for the output")
