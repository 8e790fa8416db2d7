"""Measures the heaps, and gives Python's back the code that is rarely used.

The linker marks that code as overlays (micronilm/board/toolchain/modules.py). Its next use reads it from the flash, and
what still holds one of its functions or classes keeps working.
"""

import gc
import sys


def drop_overlays() -> None:
    for name in [name for name in sys.modules if hasattr(sys.modules[name], "OVERLAY")]:
        del sys.modules[name]
        package, _, module = name.rpartition(".")
        if package in sys.modules:
            delattr(sys.modules[package], module)


def free_heaps() -> "tuple[int, int | None, int | None]":
    """Bytes free in Python's heap; then, on a chip, in the system heap that the radios use: now, and at its lowest."""
    gc.collect()
    free_bytes = gc.mem_free()  # type: ignore[attr-defined]
    try:
        import esp32  # type: ignore[import-not-found]
    except ImportError:
        return free_bytes, None, None
    _, free, largest, lowest = zip(*esp32.idf_heap_info(esp32.HEAP_DATA))
    return max(0, free_bytes - max(largest)), sum(free), sum(lowest)  # `mem_free` counts the block that it could take
