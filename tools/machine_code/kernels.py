"""Records calls to viper kernels under CPython, and takes a kernel's machine code out of what `deploy` sends."""

import ast
import inspect
import io
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from micronilm.board.toolchain.mpy import compiled
from micronilm.board.toolchain.shrink import shrunk

# From MicroPython's py/persistentcode.h.
_BYTECODE, _VIPER = 0, 2
_TEXTS, _NUMBERS, _TUPLE = (5, 6), (7, 8, 9), 10


@dataclass(eq=False)
class Table:
    before: bytes
    after: bytes = b""


@dataclass(eq=False)
class Call:
    kernel: CodeType
    arguments: list[int | Table] = field(default_factory=list)
    result: int | None = None


@cache
def _is_viper(code: CodeType) -> bool:
    in_core = "nilmcore" in Path(code.co_filename).parts
    return in_core and inspect.getsource(code).lstrip().startswith("@micropython.viper")


def record_calls(work: Callable[[], object]) -> list[Call]:
    """Every kernel call that `work` makes, with its tables as they were before and after."""
    calls: list[Call] = []
    live: dict[int, tuple[Any, Table]] = {}  # by identity, since one table may be passed twice

    def watch(frame: FrameType, event: str, result: Any) -> None:
        if event == "call" and _is_viper(frame.f_code):
            calls.append(Call(frame.f_code))
            for name in frame.f_code.co_varnames[: frame.f_code.co_argcount]:
                value = frame.f_locals[name]
                if not isinstance(value, int):
                    value = live.setdefault(id(value), (value, Table(bytes(value))))[1]
                calls[-1].arguments.append(value)
        elif event == "return" and _is_viper(frame.f_code):
            calls[-1].result = result
            for value, table in live.values():
                table.after = bytes(value)
            live.clear()

    sys.setprofile(watch)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


def machine_code(kernel: CodeType, architecture: str) -> bytes:
    return _kernels_of(Path(kernel.co_filename), architecture)[kernel.co_name]


@cache
def _kernels_of(path: Path, architecture: str) -> dict[str, bytes]:
    """A module's kernels by name. The .mpy file holds them in the order of the source."""
    source = path.read_text(encoding="utf-8")
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    names = [one.name for one in functions if "micropython.viper" in map(ast.unparse, one.decorator_list)]
    return dict(zip(names, kernels_in(compiled(shrunk(source), path.stem, architecture)), strict=True))


def kernels_in(content: bytes) -> list[bytes]:
    """The machine code of each kernel in a .mpy file."""
    mpy = io.BytesIO(content[4:])
    strings, objects = _number(mpy), _number(mpy)
    for _ in range(strings):
        length = _number(mpy)
        mpy.read(0 if length & 1 else (length >> 1) + 1)  # an odd length names a built-in string
    for _ in range(objects):
        _skip_object(mpy)
    return list(_viper_code(mpy))


def _skip_object(mpy: io.BytesIO) -> None:
    kind = mpy.read(1)[0]
    if kind == _TUPLE:
        for _ in range(_number(mpy)):
            _skip_object(mpy)
    elif kind in _TEXTS + _NUMBERS:
        mpy.read(_number(mpy) + (kind in _TEXTS))


def _viper_code(mpy: io.BytesIO) -> Iterator[bytes]:
    """Reads one function with all that it defines."""
    heading = _number(mpy)
    kind, has_children, code = heading & 3, heading & 4, mpy.read(heading >> 3)
    if kind != _BYTECODE:
        assert kind == _VIPER and _number(mpy) == 0, "a kernel with data of its own cannot run without the interpreter"
        yield code
    for _ in range(_number(mpy) if has_children else 0):
        yield from _viper_code(mpy)


def _number(mpy: io.BytesIO) -> int:
    """Seven bits a byte, the highest first."""
    value = 0
    while True:
        byte = mpy.read(1)[0]
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            return value
