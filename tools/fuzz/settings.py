"""Fuzzes settings.json: wrong values anywhere in it, and damaged text. The meter must run on, and keep its secrets."""

import json
import random
from collections.abc import Iterator
from typing import Any

from tools.fuzz._meter import Files, lives, sound_flash

_ODD_VALUES: list[object] = [
    *(None, True, 0, -1, 1, 34, 65536, 2**31, 10**30, 0.5, -1e30, 1e-30),
    *("", "x" * 200, "ü/#+\0", "00" * 16, [], [0], [[]], ["a"], [{}] * 5, {}, {"pin": 34}),
]


def fuzz(seed: int, cases: int) -> None:
    chance = random.Random(seed)
    troubled = set()
    for files, lines in lives(lambda: _flash(chance), cases):
        assert "secret" not in json.dumps(lines), files
        troubled.add("settings.json" in lines[0]["problem"])
    assert troubled == {True, False}, "the cases must reach both the checks and what lies behind them"


def _flash(chance: random.Random) -> Files:
    files = {"settings.json": sound_flash()["settings.json"], "typed": b"status\n"}
    if chance.random() < 0.25:
        return files | {"settings.json": _damaged(files["settings.json"], chance)}
    settings = json.loads(files["settings.json"])
    for _ in range(chance.randint(1, 2)):
        holder, key = chance.choice(list(_places(settings)))
        if chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = json.loads(json.dumps(chance.choice(_ODD_VALUES)))
    return files | {"settings.json": json.dumps(settings).encode()}


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key in holder if isinstance(holder, dict) else range(min(2, len(holder))):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def _damaged(text: bytes, chance: random.Random) -> bytes:
    at = chance.randrange(len(text))
    inserted = chance.choice([b"", b"\xff", b"\0", b'"', b"}", b"]", b"1e999", b"[" * 2000, b" " * 5000])
    return text[:at] + inserted + text[at + chance.choice([0, 1, 9, len(text)]) :]
