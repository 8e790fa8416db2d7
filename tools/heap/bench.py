"""The whole firmware in a board's memory, on the 32-bit MicroPython of tools/rv32, beside a real mosquitto.

It runs the files that `deploy` sends to a RISC-V board. Every sample goes through the capture loop, on virtual time.
"""

import json
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Self

import mpy_cross
import numpy as np
from numpy.typing import ArrayLike

from micronilm.board import layout
from micronilm.board.offsets import zone_settings
from micronilm.board.target import SIMULATED_NODE
from micronilm.board.toolchain.mpy import firmware_files, write_files
from micronilm.profiles import Board
from tools.heap.broker import Broker, wait_until
from tools.rv32.build import find_interpreter

RADIO_BYTES = 25_000  # what must stay free for packets and name look-ups
USUAL_ROUND_TRIP_MS = 20

_ARCHITECTURE = "rv32imc"
_CHIP = Path(__file__).parents[1] / "board" / "bare_chip.py"
_BLE = {"key": "00" * 16, "advertise": ["mains", "other"]}
_STEPS_W = np.repeat([300, 2400, 900], 100)
_PIECE_BYTES = 256  # of the heap that is set aside, as code comes in small pieces
_SCRIPT = """import chip, system_heap
system_heap.start({board.system_heap_bytes}, {board.code_only_bytes}, {board.code_in_heap})
system_heap.set_round_trip({round_trip_ms})
set_aside = [bytes({piece_bytes} - 17) for _ in range({pieces})]
try:
    import main
except (KeyboardInterrupt, SystemExit):
    print(system_heap.figures())
"""

_firmware_files = cache(firmware_files)


@dataclass
class Life:
    """From a start to a restart. The figures, in bytes, are known once it has ended."""

    mode: str = ""
    readings: int = 0
    has_stalled: bool = False
    troubles: set[str] = field(default_factory=set)  # what the board said of its memory, or printed as it crashed
    replies: list[dict[str, Any]] = field(default_factory=list)
    heap_bytes: int = 0  # the most that was live in the Python heap after any collection
    code_bytes: int = 0
    radio_bytes: int = 0  # the least that was free in the system heap

    @property
    def fits(self) -> bool:
        return self.mode != "mains" and not self.troubles and self.radio_bytes >= RADIO_BYTES

    def hear(self, line: bytes) -> None:
        if line.startswith(b"["):
            self.heap_bytes, self.code_bytes, _, self.radio_bytes = json.loads(line)
        elif line.startswith(b"{") and line.endswith(b"}\n"):
            message = json.loads(line)
            self.mode = message.get("mode", self.mode)
            self.troubles |= {text for key in ("problem", "error") if "emory" in (text := message.get(key, ""))}
            self.readings += message["type"] == "reading" and message["mains"] is not None
            self.replies += [message] * (message["type"] == "reply")
        elif line == b"stalled\n":
            self.has_stalled = True
        elif b"Error" in line:
            self.troubles.add(line.decode().strip())


class Bench:
    """A board that restarts as a chip does, for as long as this is entered."""

    def __init__(
        self,
        board: Board,
        model: bytes,
        radios: Sequence[str] = ("mqtt",),
        *,
        mains_w: ArrayLike = _STEPS_W,
        firmware: dict[str, bytes] | None = None,
        set_aside_bytes: int = 0,
    ) -> None:
        """`mains_w` has a reading for each second, and repeats. `set_aside_bytes` are kept from the firmware's heap."""
        self.lives: list[Life] = []
        self.settings: dict[str, Any] = {"version": 1, "node": SIMULATED_NODE, "measure": {"voltage": {"pin": 35}}}
        self.settings["time"] = zone_settings("Europe/Berlin")
        self._board, self._pieces = board, set_aside_bytes // _PIECE_BYTES
        self._interpreter = [*find_interpreter(), "-X", f"heapsize={board.first_heap_kib}K", "-c"]  # built on first use
        self._mains_w = np.asarray(mains_w, "<u2")
        self._closing = ExitStack()
        self.flash = Path(self._closing.enter_context(tempfile.TemporaryDirectory()))
        if "ble" in radios:
            self.settings["ble"] = _BLE
        if "mqtt" in radios:
            self.broker = self._closing.enter_context(Broker(self.flash))
            self.settings |= self.broker.settings
        files = {layout.SETTINGS: json.dumps(self.settings).encode(), layout.MODEL: model}
        _install(self.flash, (firmware or _firmware_files(_ARCHITECTURE)) | files)

    def __enter__(self) -> Self:
        with self._closing:  # in case it does not start
            self._closing.callback(self.stop)
            self.start()
            self._closing = self._closing.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def start(self, round_trip_ms: int = USUAL_ROUND_TRIP_MS) -> None:
        """Returns once it meters. The round trip is to the broker."""
        self._mains_w.tofile(self.flash / "watts")
        ended = len(self.lives)
        self._thread = threading.Thread(target=self._live, args=[round_trip_ms], daemon=True)
        self._thread.start()
        wait_until(lambda: len(self.lives) > ended and self.lives[-1].readings, self.lives)

    def stop(self) -> Life:
        (self.flash / "watts").write_bytes(b"")  # which is a Ctrl-C
        self._thread.join()
        return self.lives[-1]

    def meter_for(self, seconds: int) -> None:
        life = self.lives[-1]
        for readings in range(life.readings, life.readings + seconds + 1, 10):
            wait_until(lambda least=readings: life.readings >= least, life)  # type: ignore[misc]

    def ask(self, line: str) -> dict[str, Any]:
        """Over the cable."""
        assert self._process.stdin
        replies = self.lives[-1].replies
        replies.clear()
        self._process.stdin.write(line.encode() + b"\n")
        self._process.stdin.flush()
        wait_until(lambda: replies, self.lives)
        return replies[0]

    @contextmanager
    def stalled(self) -> Iterator[None]:
        """As in a name look-up, the firmware reads nothing."""
        (stall := self.flash / "stall").write_bytes(b"1")
        try:
            wait_until(lambda: self.lives[-1].has_stalled, self.lives)
            yield
        finally:
            stall.write_bytes(b"")

    def _live(self, round_trip_ms: int) -> None:
        script = _SCRIPT.format(
            board=self._board, round_trip_ms=round_trip_ms, piece_bytes=_PIECE_BYTES, pieces=self._pieces
        )
        command, pipe = [*self._interpreter, script], subprocess.PIPE
        while (self.flash / "watts").stat().st_size:
            with subprocess.Popen(command, cwd=self.flash, stdin=pipe, stdout=pipe) as self._process:
                self.lives.append(life := Life())
                for line in self._process.stdout or ():
                    life.hear(line)


def _install(flash: Path, release: dict[str, bytes]) -> None:
    slot = flash / layout.SLOTS[0]
    write_files(slot, release)
    (flash / "stall").touch()
    (flash / layout.BOOT_FILE).write_text(layout.boot_script(slot.name))
    # As machine code the stand-in lies outside the heap, as the chip's own modules do.
    native = [f"-march={_ARCHITECTURE}", "-X", "emit=native"]
    subprocess.run([mpy_cross.mpy_cross, *native, "-s", "chip", "-o", flash / "chip.mpy", _CHIP], check=True)
