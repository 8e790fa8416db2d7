"""The whole firmware on a simulated board, for tests that talk to its radios."""

import json
import threading
import time
import tomllib
from contextlib import contextmanager, suppress
from functools import cache

import serial

from micronilm.board.radios.config import RadioConfig, hand_over_ble
from micronilm.discovery.labels import blank_learner
from micronilm.home.head_start import learner_bytes
from micronilm.simulator.flash import install
from micronilm.simulator.port import SimulatedBoard
from nilmcore.discovery import finds, signatures, slots

ODD_NAMES = ('say "hi" \\', "a/+/#", "<script>{{1}}", "=1+1", "чайник", "冷蔵庫", "Kettle")
SPEED = 30


def wait_until(holds, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := holds()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@cache
def home_with_finds(small=False):
    """A head start with unnamed finds: 1 of 2 kW, 2 of 900 W, 3 of 400 W, and if `small` a 4 of little energy."""
    learner = blank_learner()
    for watts in (2000, 900, 400, 600)[: 3 + small]:
        finds.listen(learner, "heard")
        for reading in [150] * 100 + [150 + watts] * 100 + [150] * 100:
            learner.step(reading, -1)
        finds.name(learner, finds.heard(learner), "")
    for at in range(0, signatures.END, signatures.FIELDS):  # a trial run has no share of the energy
        if 1 <= learner.memory.signatures[at + signatures.SLOT] <= 3:
            learner.memory.signatures[at + signatures.ENERGY] = 1000
    learner.memory.head[slots.MAINS_ENERGY] = 10_000
    return learner_bytes(learner)


def set_up(flash, model, toml, node="micronilm-test", **sections):
    settings = RadioConfig.from_toml(tomllib.loads(toml)).settings({}) | {"node": node, **sections}
    assert settings.get("wifi", {}).get("ntp", "") in ("", "127.0.0.1")
    install(flash, model, settings)
    hand_over_ble(settings, {})
    return settings


class Terminal:
    """Keeps all that a board prints."""

    def __init__(self, port):
        self.printed = bytearray()
        self._serial = serial.Serial(port, timeout=0.05)
        self._messages = []
        self._open = True
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def type(self, line):
        self._serial.write(line.encode() + b"\n")

    def messages(self, kind):
        return [message for message in list(self._messages) if message["type"] == kind]

    def reading(self):
        return wait_until(lambda: self.messages("reading"))[-1]

    def close(self):
        self._open = False
        self._thread.join()
        self._serial.close()

    def _read(self):
        partial = b""
        while self._open:
            arrived = self._serial.read(65536)
            self.printed += arrived
            *lines, partial = (partial + arrived).split(b"\n")
            for line in lines:
                with suppress(ValueError):  # a banner, or a line that a power cut broke
                    self._messages.append(json.loads(line))


@contextmanager
def running(flash, **options):
    with SimulatedBoard(flash, speed=SPEED, **options) as board:
        terminal = Terminal(board.port)
        try:
            yield board, terminal
        finally:
            terminal.close()
            print(terminal.printed[-1500:].decode(errors="replace"))  # shown if the test fails
    assert b"Traceback" not in terminal.printed and b"a radio failed" not in terminal.printed
