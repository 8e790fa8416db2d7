"""Writing a file whole or not at all, and only in place of an earlier one of its kind."""

import csv
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from itertools import islice
from pathlib import Path

from micronilm.errors import MicronilmError
from nilmcore.sections import MAGIC, ModelError, read_sections

_OPENING_BYTES = 64 << 10
_PARQUET_MAGIC = b"PAR1"
WEIGHTS_MARK = "micronilm_weights"  # the first member of their archive
EVENT_COLUMNS = ["time", "appliance", "event"]
_PAGE_MARK = b"default-src 'none'"  # every report's policy, and hardly any other page's


class Kind(StrEnum):
    """What a file holds, in the words of a message."""

    TABLE = "a table of readings"
    RESULT = "a result"  # or its confidence
    MODEL = "a compiled model"
    FINDS = "a home file"
    PAGE = "a report"
    WEIGHTS = "a file of weights"
    EVENTS = "a list of events"


@contextmanager
def replacing(path: Path, kind: Kind | None = None) -> Iterator[Path]:
    """A scratch path with the same suffix, which takes the place of `path` only if the block succeeds.

    Give the `kind` whenever the user chose the path.
    """
    if path.is_char_device() or path.is_fifo():
        with writing_to(path):
            yield path
        return
    check_output(path, kind)
    target = path.resolve()
    scratch = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        with writing_to(path, scratch):
            yield scratch
            scratch.replace(target)
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def writing_to(path: Path, scratch: Path | None = None) -> Iterator[None]:
    """Gives the user's name for the file to a failure that names none, or only the scratch file."""
    try:
        yield
    except OSError as error:
        if error.filename and Path(os.fsdecode(error.filename)) != scratch:
            raise
        cause = os.strerror(error.errno) if error.errno else error
        raise MicronilmError(f"cannot write {path}: {cause}; make room or choose another place") from error


def check_output(path: Path, kind: Kind | None) -> None:
    """Refuses what `replacing` would, so that a command can ask before its long work."""
    if path.is_dir() or not path.parent.is_dir():
        raise MicronilmError(f"cannot write {path}: name a file in a folder that exists")
    if kind is None or not path.is_file() or not path.stat().st_size:
        return
    found = kind_of(path)
    if found != kind and (found, kind) != (Kind.RESULT, Kind.TABLE):  # a result is a table too
        is_other = f"is {found}, not" if found else "exists and is not"
        raise MicronilmError(f"{path} {is_other} {kind}; choose another name, or delete that file first")


def refuse_to_overwrite(output: Path, *inputs: Path) -> None:
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise MicronilmError(f"{output} is also an input; choose another name for the output")


def kind_of(path: Path) -> Kind | None:
    """None for what we did not write, or can no longer read."""
    with path.open("rb") as stream:
        opening = stream.read(_OPENING_BYTES)
        if opening.startswith(MAGIC):
            with suppress(ModelError):
                return Kind.FINDS if b"DISC" in read_sections(stream) else Kind.MODEL
            return None
    if opening.startswith(b"PK") and WEIGHTS_MARK.encode() in opening[:64]:
        return Kind.WEIGHTS
    if opening.lstrip().startswith(b"<!doctype html>"):
        return Kind.PAGE if _PAGE_MARK in opening else None
    header, *rows = _first_rows(path, is_parquet=opening.startswith(_PARQUET_MAGIC)) or [[]]
    if header == EVENT_COLUMNS:
        return Kind.EVENTS
    if "time" not in header:
        return None
    if "mains" in header or "grid" in header:
        return Kind.RESULT if "other" in header else Kind.TABLE
    is_confidence = rows and all(cell.isdecimal() and int(cell) <= 100 for row in rows for cell in row[1:])
    return Kind.RESULT if is_confidence else None


def _first_rows(path: Path, *, is_parquet: bool) -> list[list[str]]:
    """The header and some rows as text, or nothing if the file has none."""
    import pyarrow as pa

    with suppress(pa.ArrowException, OSError, csv.Error):
        if is_parquet:
            from pyarrow.parquet import ParquetFile

            with ParquetFile(path) as file:
                are_numbers = all(pa.types.is_integer(column.type) for column in file.schema_arrow)
                rows = [row for batch in islice(file.iter_batches(1000), are_numbers) for row in batch.to_pylist()]
                return [file.schema_arrow.names, *([*map(str, row.values())] for row in rows)]
        with pa.input_stream(path) as stream:
            whole_lines = stream.read(_OPENING_BYTES).decode("utf-8-sig", "replace").split("\n")[:-1]
        return list(csv.reader(whole_lines))
    return []
