"""Real mpremote against the real firmware on a simulated board."""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from micronilm.board import deploy as deploying
from micronilm.board.deploy import deploy
from micronilm.board.files import StoppedBoard
from micronilm.board.link import Link
from micronilm.board.radios.keys import stored_keys
from micronilm.errors import MicronilmError
from micronilm.simulator.flash import active_slot
from micronilm.simulator.port import SimulatedBoard
from support import GOLDEN

MODEL = GOLDEN / "paper_v1.nilm"


@pytest.fixture(autouse=True)
def private_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture(scope="module")
def first_deploy(micropython, cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    (folder / "meter.toml").write_text('name = "house"\n[voltage]')
    with SimulatedBoard(folder / "flash", speed=20) as board:
        done = cli("deploy", MODEL, "--config", folder / "meter.toml", "--port", board.port)
        with Link(board.port) as link:
            return board.flash, done, link.next_reading(60)


@pytest.fixture
def board(first_deploy, tmp_path):
    """A board that runs a model, with the voltage input."""
    with SimulatedBoard(shutil.copytree(first_deploy[0], tmp_path / "flash"), speed=20) as running:
        yield running


def ask(board, *commands):
    with Link(board.port) as link:
        link.next_reading(60)
        return [link.ask(command) for command in commands][-1]


def settings_on(board):
    return json.loads((board.flash / active_slot(board.flash) / "settings.json").read_text())


def write_config(tmp_path, text):
    (tmp_path / "meter.toml").write_text(text)
    return tmp_path / "meter.toml"


def test_a_blank_board_becomes_a_meter_that_knows_the_time(first_deploy):
    _, done, reading = first_deploy
    assert "house is decoding with its model" in done.stdout and "Next: micronilm calibrate" in done.stdout
    assert reading["mains"] == pytest.approx(150, abs=15) and "problem" not in reading
    assert reading["time"] == pytest.approx(time.time(), abs=3600)


@pytest.mark.slow
def test_totals_calibration_settings_and_model_survive_a_plain_deploy(board):
    board.plug(15_000)
    ask(board, "calibrate set 34 1.1 3 0")
    saved_wh = next(filter(None, (ask(board, "save")["mains_wh"] for _ in range(100))))
    meter = deploy(port=board.port)
    assert (meter.node, meter.mode, meter.quantity, meter.calibrated) == ("house", "model", "real", True)
    assert ask(board, "save")["mains_wh"] >= saved_wh
    assert [slot.name for slot in board.flash.glob("slot_*")] == ["slot_b"]


@pytest.mark.slow
def test_the_bytecode_fallback_meters_and_discovers(board, monkeypatch):
    identify = deploying.identify
    monkeypatch.setattr(deploying, "identify", lambda *given: replace(identify(*given), architecture=None))
    meter = deploy(port=board.port, discover=True)
    assert (meter.mode, meter.problem) == ("discovery", "")


@pytest.mark.slow
def test_the_ble_key_is_kept_until_a_new_one_is_asked_for_and_never_shown(board, cli, tmp_path):
    config, keys = write_config(tmp_path, "[voltage]\n[ble]"), []
    for flags in [], [], ["--new-key"]:
        done = cli("deploy", "--config", config, "--port", board.port, *flags)
        keys.append(settings_on(board)["ble"]["key"])
        assert len(keys[-1]) == 32 and keys[-1] not in done.stdout + done.stderr
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.slow
def test_a_plain_deploy_from_another_computer_fetches_the_ble_key(board, tmp_path):
    deploy(config=write_config(tmp_path, "[voltage]\n[ble]"), port=board.port)
    shutil.rmtree(tmp_path / "config")
    deploy(port=board.port)
    assert [key.hex() for key in stored_keys()] == [settings_on(board)["ble"]["key"]]


@pytest.mark.slow
def test_a_simulated_board_never_joins_the_network_under_a_real_meters_name(board, tmp_path):
    config = write_config(tmp_path, 'name = "house"\n[voltage]\n[wifi]\nssid = "home"\nntp = ""')
    assert deploy(config=config, port=board.port).node == "simulated"


@pytest.mark.slow
def test_a_power_cut_mid_upload_leaves_the_old_release_and_a_second_try_works(board, monkeypatch):
    call = StoppedBoard.call

    def cutting(self, function, *arguments):
        if "slot_b/meter/main.mpy" in arguments:
            board.cut_power()
            patch.setattr("micronilm.board.files._SLOWEST_CALL_S", 1)
        return call(self, function, *arguments)

    with monkeypatch.context() as patch, pytest.raises(MicronilmError, match="deploy again"):
        patch.setattr(StoppedBoard, "call", cutting)
        deploy(port=board.port, discover=True)
    assert ask(board, "status")["mode"] == "model"
    assert deploy(port=board.port, discover=True).mode == "discovery"


def test_the_wrong_kind_of_power_is_refused_and_the_board_carries_on(board, tmp_path):
    config, before = write_config(tmp_path, ""), settings_on(board)
    for model, port in (MODEL, "never opened"), (None, board.port):
        with pytest.raises(MicronilmError, match="trained on real power.*fit the AC voltage input.*record"):
            deploy(model, config, port)
    assert ask(board, "status")["mode"] == "model" and settings_on(board) == before


def test_bad_input_is_refused_before_the_port_is_opened(tmp_path):
    (tmp_path / "cut.nilm").write_bytes(MODEL.read_bytes()[:-9])
    with pytest.raises(MicronilmError, match="cut.nilm: the file is damaged"):
        deploy(tmp_path / "cut.nilm", port="never opened")
    with pytest.raises(MicronilmError, match="write `--config .*meter.toml`"):
        deploy(write_config(tmp_path, ""), port="never opened")
    with pytest.raises(MicronilmError, match="cannot open .*No such file"):
        deploy(port=str(tmp_path / "no-port"))


def test_the_command_loads_no_numerical_library():
    script = "import sys, micronilm.cli.main, micronilm.board.deploy, micronilm.board.calibrate; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "numba", "pandas", "lightgbm", "esptool"} & set(loaded)
