"""The history's files, on a real littlefs of the size that a 4 MB board has."""

import json

import pytest

from meter.history import ONE_READING, RELEASE_BLOCKS

ON_LITTLEFS = f"""
import json, os, vfs
from array import array
from meter import history

class Chip:
    data = memoryview(bytearray(512 * 4096))
    def readblocks(self, block, buffer, offset=0):
        buffer[:] = self.data[4096 * block + offset : 4096 * block + offset + len(buffer)]
    def writeblocks(self, block, buffer, offset=0):
        self.data[4096 * block + offset : 4096 * block + offset + len(buffer)] = buffer
    def ioctl(self, operation, block):
        return {{4: 512, 5: 4096}}.get(operation, 0)

def fill(path, blocks):
    with open(path, "ab") as stream:
        for _ in range(blocks):
            stream.write(bytes(4080))

def keep(records):
    for number in range(records):
        history.append(array("I", [{ONE_READING} + 150] * 30), number, 1_800_000_000, True)

def days():
    first, end = history.extent()
    return (end - first) / 288

vfs.VfsLfs2.mkfs(Chip(), readsize=512, progsize=512)
vfs.mount(vfs.VfsLfs2(Chip(), readsize=512, progsize=512), "/flash")
os.chdir("/flash")
for folder in "slot_a", "history":
    os.mkdir(folder)
fill("slot_a/release", {RELEASE_BLOCKS} - 2)
fill("totals_and_finds", 6)
for number in range(43):
    with open("history/%06d" % number, "wb") as stream:
        stream.write(bytes(480 * 68))
"""


@pytest.fixture
def on_littlefs(run_micropython):
    return lambda script: json.loads(run_micropython(ON_LITTLEFS + script, heap="4M"))


def test_it_keeps_70_days_and_room_for_an_update_as_well(on_littlefs):
    fewest_days, first, after = on_littlefs(f"""
keep(480)
fewest = 99
for _ in range(1500):
    keep(1)
    fewest = min(fewest, days())
os.mkdir("slot_b")
fill("slot_b/release", {RELEASE_BLOCKS} - 2)
fill("a_copy_of_the_finds", 4)
os.remove("a_copy_of_the_finds")
keep(1)
print([fewest, history.extent()[0], days()])
""")
    assert fewest_days >= 70 and first > 0 and after >= 70


def test_it_gives_way_to_other_files_and_comes_back(on_littlefs):
    script = "def take(times):\n for _ in range(times): fill('other', 70); keep(1)\n"
    script += "take(4); a = days(); take(1); fill('other', 20); keep(9); b = days()\n"
    some, none, again = on_littlefs(script + "os.remove('other'); keep(288); print([a, b, days()])")
    assert 10 < some < 25 and none == 0 and again == 1
