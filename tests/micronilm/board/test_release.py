import zlib
from itertools import groupby
from pathlib import Path

import pytest

from micronilm.board.files import StoppedBoard, stopped_board
from micronilm.board.layout import MODEL, SETTINGS, SLOTS, boot_script, trial_script
from micronilm.board.release import Installation
from micronilm.board.toolchain.interpreter import NATIVE_ARCHITECTURE
from micronilm.board.toolchain.mpy import firmware_files
from micronilm.errors import MicronilmError
from micronilm.simulator.port import SimulatedBoard
from support import GOLDEN

pytestmark = pytest.mark.usefixtures("micropython")


def checksum(path, data):
    return zlib.crc32(path.encode() + data)


def fingerprint(slot=None, release=None):
    files = {name: name.encode() * 50 for name in ("ledger.nilm", "calibration.json")}
    if slot:
        files |= {"main.py": boot_script(slot).encode()} | {f"{slot}/{path}": data for path, data in release.items()}
    return sum(checksum(path, data) for path, data in files.items())


@pytest.mark.slow
def test_a_cut_at_any_flash_write_of_an_update_or_its_trial_leaves_a_whole_release_and_the_totals(tmp_path):
    firmware = firmware_files(NATIVE_ARCHITECTURE) | {SETTINGS: b'{"version": 1}'}
    releases = [firmware | {MODEL: (GOLDEN / name).read_bytes()} for name in ("trees_live_v1.nilm", "paper_v1.nilm")]
    with SimulatedBoard(tmp_path, speed=100, heap_kib=4096) as board, stopped_board(board.port) as files:
        files.run(Path(__file__).with_name("watched_flash.py").read_text())
        for release in releases:
            Installation(files).replace(release)
        files.run("try:\n import main\nexcept SystemExit:\n assert 'slot_a' not in os.listdir()")
    cuts = [int(line) for line in (tmp_path / "cuts.log").read_text().split()]
    assert len(cuts) > 1000
    old, new = map(fingerprint, SLOTS, releases)
    trial = {"main.py": trial_script("slot_b", "slot_a", False), "main.next": boot_script("slot_b")}
    trial["main.back"] = boot_script("slot_a")
    both = old + new - fingerprint() - sum(checksum("main.py", boot_script(slot).encode()) for slot in SLOTS)
    on_trial = both + sum(checksum(path, script.encode()) for path, script in trial.items())
    way_back = boot_script("slot_a").encode()
    begun = on_trial - checksum("main.back", way_back) + checksum("main.undo", way_back)  # from there it goes back
    assert [state for state, _ in groupby(cuts)] == [fingerprint(), old, on_trial, begun, new]


def test_damage_in_transfer_is_caught_before_the_switch(tmp_path, monkeypatch):
    call = StoppedBoard.call

    def garbling(self, function, *arguments):
        return call(self, function, *([*arguments[:2], "AAAA"] if function == "write" else arguments))

    monkeypatch.setattr(StoppedBoard, "call", garbling)
    with SimulatedBoard(tmp_path) as board, pytest.raises(MicronilmError, match="damaged in transfer"):  # noqa: SIM117
        with stopped_board(board.port) as remote:
            Installation(remote).replace({MODEL: b"abc"})
    assert not (tmp_path / "main.py").exists()


def test_another_program_is_kept_and_leftovers_are_cleared(tmp_path):
    (tmp_path / "main.py").write_text("print('blink')")
    (tmp_path / "slot_a/meter").mkdir(parents=True)
    (tmp_path / "slot_a/meter/main.py").write_text("# would shadow main.mpy")
    with SimulatedBoard(tmp_path) as board, stopped_board(board.port) as remote:
        Installation(remote).replace({MODEL: b"abc"})
    assert (tmp_path / "main.old").read_text() == "print('blink')"
    assert [path.name for path in (tmp_path / "slot_a").iterdir()] == [MODEL]


@pytest.mark.parametrize("architecture, code", [("rv32imc", 11), (None, 0)])
def test_the_firmware_compiles_for_the_other_processors(architecture, code):
    assert firmware_files(architecture)["meter/main.mpy"][2] >> 2 & 15 == code
