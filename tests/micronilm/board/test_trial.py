"""A release that fails on trial is undone, and has changed nothing that the board keeps."""

import shutil
from pathlib import Path

import pytest

import meter
from micronilm.board import deploy as deploying
from micronilm.board.deploy import deploy
from micronilm.board.layout import boot_script, trial_script
from micronilm.board.link import Link
from micronilm.board.release import on_trial
from micronilm.errors import MicronilmError
from micronilm.simulator.flash import active_slot, install
from micronilm.simulator.port import SimulatedBoard
from rigs.running import Terminal, home_with_finds, wait_until
from support import GOLDEN

STORED = ("ledger.nilm", "ledger.recent", "finds.nilm")
TRIAL = (Path(meter.__file__).parent / "trial.py").read_text().replace("const(", "(")
FLASH = (Path(meter.__file__).parent / "flash.py").read_text()
PANIC = 'import ffi\nffi.open(None).func("v", "abort", "")()'
HANG = "import time\nwhile True:\n    time.sleep(1)"


@pytest.fixture(scope="module")
def installed(micropython, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    install(folder, home_with_finds())
    for name in STORED:
        shutil.copy(GOLDEN / "flash_v1" / name, folder)
    return folder


@pytest.fixture
def flash(installed, tmp_path):
    return shutil.copytree(installed, tmp_path / "flash")


def stage(flash, changed, remotely):
    shutil.copytree(flash / "slot_a", flash / "slot_b")
    for path, content in changed.items():
        (flash / "slot_b" / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    (flash / "main.back").write_text(boot_script("slot_a"))
    (flash / "main.next").write_text(boot_script("slot_b"))
    (flash / "main.py").write_text(trial_script("slot_b", "slot_a", remotely))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changed", "remotely", "reason"),
    [
        ({"meter/loop.py": "def ("}, False, "crashed with SyntaxError"),
        ({"meter/trial.py": HANG}, False, "it hung"),
        ({"meter/loop.py": HANG}, False, "it hung"),
        ({"meter/trial.py": TRIAL.replace("return self._pass()", "1 // 0")}, False, "it hung"),
        ({"meter/loop.py": PANIC}, False, "it crashed the chip with a panic"),
        ({"model.nilm": b"NILM"}, False, "the model cannot be used"),
        ({"nilmcore/sections.py": "raise MemoryError"}, False, "MemoryError"),
        ({"metering/finds_reader.py": "raise MemoryError"}, False, "does not fit in memory"),
        ({"settings.json": "{"}, False, "settings.json is damaged"),
        ({}, True, "it did not reach"),
        ({"meter/flash.py": FLASH + "import io\nread = lambda name: io.BytesIO(b'x')"}, True, "it cannot read"),
    ],
)
def test_a_release_that_fails_is_undone_and_the_old_one_says_why(flash, changed, remotely, reason):
    stage(flash, changed, remotely)
    (flash / "main.back").write_text("print('the old release')")
    with SimulatedBoard(flash, speed=1000) as board:
        terminal = Terminal(board.port)
        wait_until(lambda: b"the old release" in terminal.printed)
        terminal.close()
    assert all((flash / name).read_bytes() == (GOLDEN / "flash_v1" / name).read_bytes() for name in STORED)
    (flash / "main.py").write_text(boot_script("slot_a"))
    with SimulatedBoard(flash, speed=20) as board, Link(board.port) as link:
        problem = link.next_reading(60)["problem"]
    assert "the last update was undone" in problem and reason in problem


def test_a_release_that_lost_power_just_after_passing_reports_no_failure(flash):
    (flash / "undone.txt").write_text("it hung")
    with SimulatedBoard(flash, speed=20) as board, Link(board.port) as link:
        assert "problem" not in link.next_reading(60)


def test_a_power_cut_on_trial_goes_back_and_until_then_nothing_is_saved(flash):
    stage(flash, {}, True)
    with SimulatedBoard(flash, speed=5) as board, Link(board.port) as link:
        link.next_reading(60)
        assert on_trial(link.ask("status")) and "on trial" in link.ask("save")["problem"]
        board.cut_power()
        while link.read(60)["type"] != "start":
            pass
        status = link.ask("status")
    assert status["slot"] == "slot_a" and "lost power" in status["problem"]


@pytest.mark.slow
def test_deploy_says_why_and_the_next_one_works(flash, monkeypatch):
    firmware_files = deploying.firmware_files
    with SimulatedBoard(flash, speed=20) as board:
        with monkeypatch.context() as patch, pytest.raises(MicronilmError, match="went back.*ZeroDivisionError"):
            patch.setattr(deploying, "firmware_files", lambda chip: firmware_files(chip) | {"metering.py": b"1 // 0"})
            deploy(port=board.port)
        assert active_slot(flash) == "slot_a"
        assert deploy(port=board.port).problem == ""
    assert sorted(path.name for path in flash.glob("[msu]*")) == ["main.py", "slot_b"]
