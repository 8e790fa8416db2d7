import json
import signal
import subprocess
import sys

import pytest

import micronilm
from micronilm.board.link import Link
from micronilm.simulator.flash import install
from micronilm.simulator.port import SimulatedBoard
from support import GOLDEN
from tools.simulated_day import compare

pytestmark = pytest.mark.usefixtures("micropython")


@pytest.fixture
def table(tmp_path):
    (tmp_path / "home.csv").write_text("time,mains\n" + "".join(f"{1800000000 + 60 * n},600\n" for n in range(10)))
    return tmp_path / "home.csv"


def last_line(done):
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.slow
@pytest.mark.parametrize("quantity", ["real", "apparent"])
def test_it_ends_with_the_final_totals_and_a_kept_flash_goes_on_from_them(cli, table, tmp_path, quantity):
    for runs in 1, 2:
        last = last_line(cli("simulate", table, "--flash", tmp_path / "flash", "--quantity", quantity))
        assert last["wh"]["mains"] == pytest.approx(100 * runs, abs=2) and last["quantity"] == quantity
        assert "problem" not in last


def test_it_refuses_what_deploy_would(cli, table, tmp_path):
    (tmp_path / "meter.toml").write_text("")
    model = GOLDEN / "paper_v1.nilm"
    assert (
        "apparent" in cli("simulate", table, "--model", model, "--config", tmp_path / "meter.toml", fails=True).stderr
    )
    assert "not a micronilm file" in cli("simulate", table, "--model", table, fails=True).stderr


def test_it_will_not_take_a_folder_of_other_files_for_its_flash(cli, table, tmp_path):
    (tmp_path / "main.py").write_text("print('mine')")
    assert "empty folder" in cli("simulate", table, "--flash", tmp_path, fails=True).stderr
    assert (tmp_path / "main.py").read_text() == "print('mine')"


@pytest.mark.slow
def test_a_day_of_redd1_agrees_with_the_table_and_with_run(shared_data):
    house = micronilm.read_table(shared_data / "houses/redd1.csv.gz")
    percent = compare(house, micronilm.compile(house))["percent"].abs()
    assert percent["mains"] <= 1 and percent.max(skipna=False) <= 5


@pytest.mark.slow
def test_on_a_port_it_takes_a_test_load_and_answers_the_console(table):
    command = [sys.executable, "-m", "micronilm", "simulate", table, "--port", "--speed", "50"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as simulator:
        try:
            with Link(simulator.stdout.readline().strip()) as link:
                assert link.next_reading()["mains"] == pytest.approx(600, abs=20)
                assert link.ask("selftest")["passed"]
                simulator.stdin.write("2000\n")
                assert any(link.next_reading()["mains"] > 2500 for _ in range(2000))
                link.ask("quiet on")
                assert link.ask("status")["mode"] == "discovery"
        finally:
            simulator.send_signal(signal.SIGTERM)
    assert simulator.returncode == 0


def test_mpremote_gets_in_and_sees_only_the_flash(tmp_path):
    def mpremote(*words):
        command = [sys.executable, "-m", "mpremote", "connect", board.port, *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout

    (tmp_path / "main.py").write_text("print('started')\nwhile True:\n    pass\n")
    with SimulatedBoard(tmp_path) as board:
        assert mpremote("exec", "import os; print(sorted(os.listdir('/')))").strip() == "['main.py', 'rig']"
        assert mpremote("exec", "x = 1", "soft-reset", "eval", "'x' in globals()").strip() == "False"


def test_only_its_owner_can_read_the_settings_which_hold_passwords(tmp_path):
    install(tmp_path, settings={"wifi": {"password": "hunter2"}})
    assert (tmp_path / "slot_a/settings.json").stat().st_mode & 0o077 == 0
