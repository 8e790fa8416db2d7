"""Fuzzers of the parsers that we wrote. Each module has `fuzz(seed, cases)`, which raises on a finding."""

import pkgutil
from collections.abc import Callable
from importlib import import_module


def fuzzers() -> dict[str, Callable[[int, int], None]]:
    modules = [found.name for found in pkgutil.iter_modules(__path__) if not found.name.startswith("_")]
    return {name: import_module(f"{__name__}.{name}").fuzz for name in modules}
