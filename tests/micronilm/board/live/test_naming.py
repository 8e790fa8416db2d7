import re
import signal
import subprocess
import sys
import time

import pytest

from micronilm.board.link import Link
from micronilm.board.live.naming import BoardAppliances, BoardFinds
from micronilm.home.file import load_home
from micronilm.home.head_start import head_start
from micronilm.simulator.flash import install
from micronilm.simulator.port import SimulatedBoard
from nilmcore.discovery import finds
from rigs.running import SPEED, home_with_finds
from support import GOLDEN

NAME = '=[b]"чай" <pot>'


@pytest.fixture
def file(tmp_path):
    (tmp_path / "home.nilm").write_bytes(home_with_finds())
    return tmp_path / "home.nilm"


@pytest.fixture
def board(tmp_path, micropython):
    install(tmp_path / "flash", home_with_finds())
    with SimulatedBoard(tmp_path / "flash", speed=SPEED) as board:
        with Link(board.port) as link:
            link.read(60)
        yield board


def name_merge_and_forget(cli, *where):
    assert "2.0 kW" in cli("name", *where).stdout
    assert cli("name", 1, NAME, *where).stdout == f"Find 1 is now {NAME}\n"
    assert "part of find 1" in cli("name", 2, NAME, *where).stdout
    assert "the meter itself" in cli("name", 3, "mains", *where, fails=True).stderr
    assert "printable" in cli("name", 3, "a\nforget 1", *where, fails=True).stderr
    assert NAME in cli("name", *where).stdout
    cli("forget", NAME, *where)
    assert re.search("no find '1'|was rejected", cli("forget", 1, *where, fails=True).stderr)


@pytest.mark.slow
def test_on_a_saved_file(cli, file):
    name_merge_and_forget(cli, "--file", file)
    assert [find.identity for find in finds.listed(head_start(load_home(file)))] == [3]


@pytest.mark.slow
def test_on_a_board(cli, board):
    name_merge_and_forget(cli, "--port", board.port)
    board.cut_power()
    with Link(board.port) as link:
        assert [find["id"] for find in link.ask("finds")["finds"]] == [3]


@pytest.mark.slow
def test_a_models_appliance_is_renamed_on_a_board(cli, tmp_path, micropython):
    install(tmp_path, (GOLDEN / "paper_v1.nilm").read_bytes())
    with SimulatedBoard(tmp_path, speed=SPEED) as board:
        where = "--port", board.port
        assert cli("name", "fridge", NAME, *where).stdout == f"fridge is now {NAME}, and keeps its total\n"
        assert "give one of" in cli("name", "fridge", "x", *where, fails=True).stderr
        assert "has a total of its own" in cli("name", NAME, "kettle", *where, fails=True).stderr
        assert "compile and deploy another" in cli("forget", "kettle", *where, fails=True).stderr
        board.cut_power()
        assert {NAME, "kettle"} <= set(cli("name", *where).stdout.splitlines())


class Echoing(Link):
    """As through a broker that loses the first reply."""

    def exchange(self, line, timeout_s):
        super().exchange(line, timeout_s)
        return super().exchange(line, timeout_s)


def test_a_command_that_arrives_twice_succeeds(board, tmp_path):
    with Echoing(board.port) as link:
        found = BoardFinds(link)
        assert [found.name(identity, "kettle") for identity in (1, 2)] == [1, 1]
        found.forget(3)
        assert [find.identity for find in found.listed()] == [1]
    install(tmp_path / "model", (GOLDEN / "paper_v1.nilm").read_bytes())
    with SimulatedBoard(tmp_path / "model", speed=SPEED) as board, Echoing(board.port) as link:
        BoardAppliances(link).rename("fridge", "cooler")
        assert "cooler" in BoardAppliances(link).listed()


def test_a_compiled_model_has_no_finds(cli, tmp_path):
    model = (GOLDEN / "paper_v1.nilm").read_bytes()
    (tmp_path / "model.nilm").write_bytes(model)
    cli("name", 1, "kettle", "--file", tmp_path / "model.nilm", fails=True)
    assert (tmp_path / "model.nilm").read_bytes() == model


def listening(board):
    command = [sys.executable, "-m", "micronilm", "name", "--listen", "hot tub", "--port", board.port]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


@pytest.mark.slow
def test_listening_names_what_is_switched_on_and_off(board):
    with listening(board) as listener:
        assert "Switch it on now" in listener.stdout.readline()
        for watts in 0, 3300:
            board.plug(watts)
            time.sleep(90 / SPEED)
        board.plug(0)
        assert listener.stdout.read().startswith("Find 4 is now hot tub: 3.3 kW")


def test_listening_lets_what_was_only_just_switched_off_settle(board):
    with Link(board.port) as link:
        began_s, ready_s = link.ask("status")["uptime_s"], []

        def give_up():
            ready_s.append(link.ask("status")["uptime_s"])
            raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            BoardFinds(link).listen("hot tub", give_up)
    assert ready_s[0] >= began_s + 20


@pytest.mark.slow
def test_ctrl_c_stops_the_board_listening(board):
    with listening(board) as listener:
        listener.stdout.readline()
        time.sleep(0.5)
        listener.send_signal(signal.SIGINT)
    with Link(board.port) as link:
        assert not link.ask("listen")["listening"]
