"""Fuzzes the .nilm loaders, mostly under a valid checksum, and runs whatever they accept.

Viper checks no bounds, so each file also runs as bytecode, which does. The two must agree.
"""

import io
import random
import tempfile
import zlib
from array import array
from pathlib import Path

from nilmcore.sections import read_sections
from nilmformats.container import build_container
from tools.interpreters import run_script

_ROOT = Path(__file__).parents[2]
_SCRIPT = _ROOT / "tools" / "board" / "fuzz_model.py"
_BATCH = 500


def fuzz(seed: int, cases: int) -> None:
    chance = random.Random(seed)
    stored = [path.read_bytes() for path in sorted((_ROOT / "tests" / "golden").glob("*.nilm"))]
    originals = [data for data in stored if {b"HEAD", b"DISC"} & read_sections(io.BytesIO(data)).keys()]
    outcomes = set()
    for start in range(0, cases, _BATCH):
        count = min(_BATCH, cases - start)
        with tempfile.TemporaryDirectory() as folder:
            for case in range(count):
                Path(folder, f"{case}.nilm").write_bytes(_mutated(chance.choice(originals), chance))
            viper, bytecode = (
                run_script(_SCRIPT, count, mode=mode, cwd=Path(folder), timeout=600).split()
                for mode in ("viper", "bytecode")
            )
        for case, (fast, checked) in enumerate(zip(viper, bytecode, strict=True), start):
            assert fast == checked, f"seed {seed}, case {case}: viper gives {fast} and bytecode {checked}"
            outcomes.add(fast == "refused")
    assert outcomes == {True, False}, "the cases must reach both the loaders' checks and the kernels"


def _mutated(data: bytes, chance: random.Random) -> bytes:
    if chance.random() < 0.2:
        return _mutated_bytes(data, chance)
    sections = read_sections(io.BytesIO(data))
    for tag in chance.sample(sorted(sections), chance.choice([1, 1, 1, 2, 3])):
        if chance.random() < 0.05:
            del sections[tag]
        else:
            sections[tag] = _mutated_table(sections[tag], chance)
    return build_container(sections)


def _mutated_bytes(data: bytes, chance: random.Random) -> bytes:
    """Damage anywhere, headings included, with the checksum made good half of the time."""
    body = bytearray(data[:-4])
    for _ in range(chance.randint(1, 4)):
        body[chance.randrange(chance.choice([40, len(body)]))] = chance.randrange(256)
    if chance.random() < 0.5:
        return bytes(body) + zlib.crc32(body).to_bytes(4, "little")
    return bytes(body[: chance.randrange(len(body))])


def _mutated_table(table: "array[int]", chance: random.Random) -> "array[int]":
    most = (1 << 8 * table.itemsize) - 1
    kind = chance.random()
    if kind < 0.05:
        return array(chance.choice("BHI"), (item & 0xFF for item in table))
    if kind < 0.15 or not table:
        return (table + array(table.typecode, [0, 1]))[: chance.choice([0, len(table) - 1, len(table) + 1])]
    if kind < 0.25:
        return array(table.typecode, [chance.choice([0, 1, most])] * len(table))
    for _ in range(chance.choice([1, 1, 2, 8])):
        index = chance.randrange(len(table))
        near = [table[index] + 1, table[index] - 1, max(table) + 1, chance.choice(table)]
        table[index] = chance.choice([0, 1, most, most >> 1, most >> 2, chance.randint(0, most), *near]) & most
    return table
