from micronilm.board.toolchain.shrink import shrunk

_SOURCE = """
import sys

from nilmcore import edges as e
from nilmcore.limits import MOST_APPLIANCES, QUANTITIES

if sys.implementation.name != "micropython":
    from typing import Any


TWICE = 2 * MOST_APPLIANCES


def _doubled(number):
    first, second = number, TWICE
    return f"{{{first:04d}}} {second!r}", QUANTITIES[e.LAST]


class Base:
    _fallback = 3

    def __init__(self, first, second=2):
        self._kept, self._shown = "é" * first, second
        self._fallback += 1

    def text(self, a, width):
        return [self._kept + a for _ in range(width)], f"{self._shown} {a}", self._fallback


class Derived(Base):
    def __init__(self, first):
        super().__init__(first, second=5)
        self._own = sorted([1, 2], key=lambda first: -first)


result = [Derived(2).text("x", 1), Derived(1)._own, _doubled(7)]
"""


def test_it_does_the_same_with_fewer_names():
    before, after, text = {}, {}, shrunk(_SOURCE)
    exec(_SOURCE, before)
    exec(text, after)
    assert after["result"] == before["result"] == [(["ééx"], "5 x", 4), [2, 1], ("{0007} 64", "apparent")]
    assert not any(name in text for name in ("typing", "_kept", "width", "_doubled", "TWICE", "MOST_", "LAST", "= ("))
