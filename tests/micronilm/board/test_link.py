import os
import tty
from types import SimpleNamespace

import pytest

from micronilm.board import ports
from micronilm.board.link import BoardRefusal, Link
from micronilm.errors import MicronilmError


@pytest.fixture
def wire():
    """A link, and the board's end of its pseudo-terminal."""
    master, slave = os.openpty()
    tty.setraw(slave)
    with open(master, "r+b", buffering=0) as board, Link(os.ttyname(slave)) as link:
        yield link, board
    os.close(slave)


def test_banners_and_broken_lines_are_passed_over(wire):
    link, board = wire
    board.write(b'ns": 3}\r\nets Jul 29 \xff\xfe\r\n{"type": "rea\r\n{"\xff"}\n{"name": "\xc3\xa9"}\r\n')
    assert link.read() == {"name": "é"}


def test_a_reply_is_picked_out_from_the_readings(wire):
    link, board = wire
    board.write(b'{"type": "reading"}\n{"type": "reply", "command": "time", "time": 5}\n')
    board.write(b'{"type": "reply", "command": "forget", "error": "no such find"}\n')
    assert link.ask("time 5")["time"] == 5
    assert board.read(100).split() == [b"time", b"5"]
    with pytest.raises(BoardRefusal, match="no such find"):
        link.ask("forget 9")
    board.write(b'{"type": "reply", "command": "", "error": "out of memory"}\n')
    with pytest.raises(BoardRefusal, match="out of memory"):
        link.ask("waveform")


def test_the_boards_answer_to_line_noise_is_not_taken_for_a_refusal(wire):
    link, board = wire
    board.write(b'{"type": "reply", "command": "", "error": "the line is not UTF-8 text"}\n')
    board.write(b'{"type": "reply", "command": "time", "time": 5}\n')
    assert link.ask("time")["time"] == 5


@pytest.mark.parametrize("command", ["name 1 a\nforget 1", "name 1 \x03", "name 1 " + "é" * 100])
def test_a_command_is_one_short_line_of_text(wire, command):
    with pytest.raises(MicronilmError, match="one line"):
        wire[0].ask(command)


def test_silence_a_busy_port_and_a_pulled_cable_are_told_apart(wire):
    link, board = wire
    with pytest.raises(MicronilmError, match="no answer"):
        link.read(0.1)
    with pytest.raises(MicronilmError, match="close the program"):
        Link(link.port)
    board.close()
    with pytest.raises(MicronilmError, match="lost the connection"):
        link.read()


def test_the_only_usb_port_is_found(monkeypatch):
    present = [SimpleNamespace(device="built-in", vid=None)]
    monkeypatch.setattr(ports, "comports", lambda: present)
    with pytest.raises(MicronilmError, match="no board found"):
        ports.find_port(None)
    present.append(SimpleNamespace(device="first", vid=0x10C4))
    assert ports.find_port(None) == "first"
    present.append(SimpleNamespace(device="second", vid=0x303A))
    with pytest.raises(MicronilmError, match="first, second"):
        ports.find_port(None)
    assert ports.find_port("second") == "second"
