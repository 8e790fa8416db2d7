"""Runs nilmcore's kernels at native speed: host loops over whole recordings are compiled by numba."""

import hashlib
from array import array
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

import nilmcore
from nilmcore._host import marked

_Function = TypeVar("_Function", bound=Callable[..., object])

# Kernels never allocate, so reference counting (_nrt) would only slow each call that passes a table.
# Nothing calls them from C, and that wrapper would be one more inlined copy of each to compile.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _core_digest() -> str:
    sources = sorted(Path(nilmcore.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def compiled(loop: _Function) -> _Function:
    """Compile a loop that calls nilmcore and allocates nothing. `loop.py_func` stays plain CPython."""
    while marked:
        register_jitable(forceinline=True, **_OPTIONS)(marked.pop())
    # numba names its cache after the function and misses edits to callees in other files.
    loop.__qualname__ += "_" + _core_digest()
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(loop)
    with suppress(RuntimeError):  # with nowhere to keep a cache, each process compiles afresh
        dispatcher.enable_caching()
    return cast(_Function, dispatcher)


def interpreted(loop: _Function) -> _Function:
    """A compiled loop as plain Python, for a job that is over sooner than compiling would be."""
    return cast(_Function, lambda *arguments: cast(Any, loop).py_func(*map(_viewed, arguments)))


def _viewed(tables: Any) -> Any:
    """A memoryview gives Python's own integers, which are quicker than NumPy's and do not wrap."""
    if isinstance(tables, tuple):
        return cast(Any, tables)._make(map(_viewed, tables))
    return tables.data if isinstance(tables, np.ndarray) else tables


def widened(tables: Any) -> Any:
    """An int32 copy of a table, or of every table in a named tuple: unsigned arithmetic wraps under numba."""
    if isinstance(tables, array):
        return np.array(tables, dtype=np.int32)
    if isinstance(tables, tuple):
        return cast(Any, tables)._make(widened(field) for field in tables)
    return tables
