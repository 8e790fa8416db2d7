import io
import json
import signal
import subprocess
import sys
import time

import pytest
from rich.console import Console

from micronilm.board.live.screen import show
from micronilm.importing.loading import read_table
from micronilm.simulator.flash import install
from micronilm.simulator.port import SimulatedBoard
from rigs.running import SPEED, wait_until

NAME = "[bold]<b>чайник[/nothing]"
READING = {
    "type": "reading",
    "time": None,
    "mains": 2150,
    "quantity": "real",
    "watts": {NAME: 2000, "other": 150},
    "wh": {"mains": 1234, NAME: 1000, "other": 234},
    "running": [NAME],
    "problem": "[red]trouble",
}


@pytest.fixture
def board(tmp_path, micropython):
    install(tmp_path / "flash")
    with SimulatedBoard(tmp_path / "flash", speed=SPEED) as board:
        yield board


def test_monitor_prints_json_and_sets_an_unset_clock(cli, board):
    messages = map(json.loads, cli("monitor", "--port", board.port, "--json", "--seconds", 60).stdout.splitlines())
    readings = [message for message in messages if message["type"] == "reading"]
    assert len(readings) == 60 and readings[-1]["mains"] == pytest.approx(150, abs=15)
    assert readings[-1]["time"] == pytest.approx(time.time(), abs=600)


@pytest.mark.parametrize("terminal", [True, False])
def test_names_and_problems_are_shown_as_they_are(terminal):
    console = Console(file=io.StringIO(), force_terminal=terminal, width=120)
    event = {"type": "event", "time": None, "event": "off", "change": -2000}
    show([event, {"type": "reply"}, READING | {"mains": None}, READING], console)
    assert all(text in console.file.getvalue() for text in (NAME, "2,150 W", "[red]trouble", "2,000 W went off"))


@pytest.mark.slow
def test_record_writes_a_table_that_knows_its_quantity(cli, tmp_path, board):
    cli("record", "--port", board.port, "-o", tmp_path / "home.csv.gz", "--seconds", 90)
    frame = read_table(tmp_path / "home.csv.gz")
    assert frame.attrs["quantity"] == "real" and list(frame.columns) == ["time", "mains"]
    assert len(frame) > 10 and frame["mains"].median() == pytest.approx(150, abs=10)


def test_a_service_manager_can_stop_record(tmp_path, board):
    table = tmp_path / "home.csv"
    command = [sys.executable, "-m", "micronilm", "record", "--port", board.port, "-o", table]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        try:
            wait_until(lambda: table.exists() and table.stat().st_size)
        finally:
            recorder.send_signal(signal.SIGTERM)
        assert "Wrote" in recorder.stderr.read()
    assert recorder.returncode == 0


def test_a_missing_board_leaves_no_file(cli, tmp_path):
    assert "nowhere" in cli("record", "--port", tmp_path / "nowhere", "-o", tmp_path / "a.csv", fails=True).stderr
    assert not (tmp_path / "a.csv").exists()
