"""Host stand-ins for the names that MicroPython's compiler knows by spelling. Never sent to a board."""

from collections.abc import Callable, MutableSequence
from typing import TypeAlias, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])

ptr8: TypeAlias = MutableSequence[int]
ptr16: TypeAlias = MutableSequence[int]
ptr32: TypeAlias = MutableSequence[int]
const = int

# Marked functions stay plain Python; the host's compiler collects them from here.
marked: list[Callable[..., object]] = []


class micropython:
    @staticmethod
    def viper(function: _Function) -> _Function:
        marked.append(function)
        return function

    bytecode = viper
