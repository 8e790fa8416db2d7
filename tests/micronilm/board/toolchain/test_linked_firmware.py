"""The soak, the fuzzers and most tests run the firmware's modules. What `deploy` links of them must do the same."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from micronilm.board.layout import SLOTS
from micronilm.board.toolchain.interpreter import NATIVE_ARCHITECTURE
from micronilm.board.toolchain.mpy import firmware_files, write_files
from micronilm.simulator.flash import install
from micronilm.simulator.process import Rig
from rigs.running import home_with_finds
from support import GOLDEN

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("micropython")]

HOUSE = pd.DataFrame({"time": 1_800_000_000 + 60 * np.arange(7), "mains": [150, 150, 1650, 150, 150, 2150, 150]})
BLE = {"key": "00" * 16, "advertise": ["mains", "other"]}
TYPED = [
    *("help", "selftest", "finds", "name 1 kettle", "name 2 kettle", "name 9 x", "forget 3", "listen oven"),
    *("rename fridge -> larder", "rename larder -> mains", "calibrate set 34 1.01 2 0", "calibrate set", "nonsense"),
    *["quiet off"] * 3000,  # one for each poll, until the first record of the history is written
    *("listen", "finds", "decoder", "reading", "waveform 2", "calibrate probe", "calibrate reset", "save", "history 0"),
]


def lived(flash, rig):
    """The lines that it printed and the files that it left, over two starts."""
    (typed := rig.folder / "typed").write_text("\n".join([*TYPED, ""]))
    printed = rig.folder / "printed"  # a pipe could fill, and the meter would then drop lines
    with printed.open("wb") as port:
        for first_row in 0, len(HOUSE) - 1:
            command = [*rig.interpreter, *rig.boot_arguments(flash, {"first_row": first_row})]
            with typed.open("rb") as keys:
                subprocess.run(command, cwd=flash, env=rig.environment, stdin=keys, stdout=port, check=True)
    shutil.rmtree(flash / SLOTS[0])
    files = {path.relative_to(flash): path.read_bytes() for path in flash.rglob("*") if path.is_file()}
    return [json.loads(line) for line in printed.read_bytes().splitlines()], files


@pytest.mark.parametrize("name", ["", "paper_v1.nilm", "trees_live_v1.nilm", "trees_delayed_v1.nilm"])
def test_it_prints_and_stores_the_same_as_its_modules(tmp_path, name):
    modules, linked = tmp_path / "modules", tmp_path / "linked"
    install(modules, (GOLDEN / name).read_bytes() if name else home_with_finds(), {"ble": BLE})
    shutil.copytree(modules, linked, ignore=shutil.ignore_patterns("*.mpy", "metering", "nilmcore"))
    write_files(linked / SLOTS[0], firmware_files(NATIVE_ARCHITECTURE))
    rig = Rig(tmp_path, HOUSE, heap_kib=512)
    lines, files = lived(modules, rig)
    assert lines[0]["mode"] == ("model" if name else "discovery") and any(line.get("records") for line in lines)
    assert lived(linked, rig) == (lines, files)
