"""Fuzzes what the board saves for itself: the ledger's two files and its finds, mostly under a valid checksum."""

import io
import random
import zlib

from nilmcore.sections import read_sections
from nilmformats.container import build_container
from tools.fuzz._meter import Files, lives, sound_flash
from tools.fuzz.model import _mutated

_ODD_KEYS = [
    *b'other mains retired always_on find_1 unknown_2 \0 \xff "\\'.split(),
    *(b"", b"x" * 300, "冷蔵庫".encode(), b"\n" * 3000),
]


def fuzz(seed: int, cases: int) -> None:
    chance = random.Random(seed)
    damaged = {"damaged" in lines[0]["problem"] for _, lines in lives(lambda: _flash(chance), cases)}
    assert damaged == {True, False}, "the cases must reach both the checks and what lies behind them"


def _flash(chance: random.Random) -> Files:
    files = dict(sound_flash())
    kind = chance.random()
    if kind < 0.5:
        name = chance.choice(["ledger.nilm", "finds.nilm"])
        files[name] = _mutated(files[name], chance)
    elif kind < 0.7:
        files["ledger.nilm"] = _with_odd_keys(files["ledger.nilm"], chance)
    elif kind < 0.95:
        files["ledger.recent"] = _mutated_recent(files["ledger.recent"], chance)
    else:
        del files[chance.choice(["ledger.nilm", "ledger.recent", "finds.nilm"])]
    return files


def _with_odd_keys(data: bytes, chance: random.Random) -> bytes:
    sections = dict(read_sections(io.BytesIO(data)))
    keys = bytes(sections[b"KEYS"]).split(b"\n")
    keys[chance.randrange(len(keys))] = chance.choice(_ODD_KEYS)
    return build_container({**sections, b"KEYS": b"\n".join(keys)})


def _mutated_recent(data: bytes, chance: random.Random) -> bytes:
    body = bytearray(data[:-4] + chance.randbytes(chance.choice([0, 0, 2, 200])))
    for _ in range(chance.randint(1, 3)):
        body[chance.randrange(len(body))] = chance.choice([0, 1, 255, chance.randrange(256)])
    if chance.random() < 0.7:
        return bytes(body) + zlib.crc32(body).to_bytes(4, "little")
    return bytes(body[: chance.randrange(len(body))])
