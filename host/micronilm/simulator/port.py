"""Serves a simulated board on a pseudo-terminal, where it looks like MicroPython on a serial port.

The unix port has the real REPL, but no Ctrl-C of its own, and it ends where a chip would restart. So bytes are relayed
between two terminals: the inner one turns Ctrl-C into a signal, and the relay starts the process again.
"""

import fcntl
import os
import select
import signal
import subprocess
import tempfile
import termios
import threading
import time
import tty
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import pandas as pd

from micronilm.simulator.feeds import DEFAULT_HEAP_KIB
from micronilm.simulator.process import Rig
from micronilm.simulator.standins.chip import Machine

_CTRL_A, _CTRL_C = b"\x01", b"\x03"
_PROMPTS = (b">>> ", b"\x04>", b"exit\r\n>")
_RAW_SOFT_RESET = b"OK\r\n"  # the last words of a raw REPL that was told to restart
_PATIENCE_S = 5.0


class SimulatedBoard:
    """A board whose flash is the folder `flash`, in a house that repeats for ever. An empty folder is a blank board."""

    def __init__(
        self,
        flash: Path,
        house: pd.DataFrame | None = None,
        *,
        speed: float = 1,
        clock_set: bool = False,
        flaws: Mapping[str, float] | None = None,
        heap_kib: int = DEFAULT_HEAP_KIB,
    ) -> None:
        """`flaws` are the ADC model's: see `FrontEnd`."""
        if house is None:
            house = pd.DataFrame({"time": [int(time.time())], "mains": [150]})
        flash.mkdir(parents=True, exist_ok=True)
        self.flash = flash
        self._options = {"endless": True, "speed": speed, "flaws": dict(flaws or {})}
        self._speed = speed
        self._closing = ExitStack()
        scratch = Path(self._closing.enter_context(tempfile.TemporaryDirectory()))
        self._rig = Rig(scratch, house, heap_kib)
        self._plug_path, self._rtc_path = scratch / "plug", scratch / "rtc"
        self._plug_path.write_bytes(bytes(4))
        if clock_set:
            self._rtc_path.write_text("0")
        self._outer, self._user_side = self._terminal()
        self.port = os.ttyname(self._user_side)
        self._inner, self._board_side = self._terminal()
        self._powered_at = time.monotonic()
        self._stopping, self._cutting, self._restored = threading.Event(), threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self._closing.close()

    def plug(self, watts: int) -> None:
        """Switch on a resistive test load on top of the house. 0 switches it off."""
        with self._plug_path.open("r+b") as stream:
            stream.write(watts.to_bytes(4, "little"))

    def cut_power(self) -> None:
        """Stop the board dead, and start it again with its clock unset."""
        self._restored.clear()
        self._cutting.set()
        self._restored.wait(2 * _PATIENCE_S)

    def _terminal(self) -> tuple[int, int]:
        master, slave = os.openpty()
        for descriptor in master, slave:
            self._closing.callback(os.close, descriptor)
        tty.setraw(slave)
        os.set_blocking(master, False)
        return master, slave

    def _serve(self) -> None:
        run_main, raw_repl, cause = True, False, Machine.PWRON_RESET
        while not self._stopping.is_set():
            with self._start(run_main, cause) as process:
                try:
                    if raw_repl:
                        self._resume_raw_repl(process)
                    last_words = self._relay(process, booting=not raw_repl)
                    if self._stopping.is_set():
                        process.send_signal(signal.SIGINT)  # the firmware saves
                        self._read_until_prompt(process)
                finally:
                    process.kill()
            # A chip that panics, like a process that crashes, starts again as after `machine.reset`.
            cause = Machine.WDT_RESET if process.returncode == Machine.STARVED_STATUS else Machine.HARD_RESET
            if self._cutting.is_set():
                cause = Machine.PWRON_RESET
                os.write(self._board_side, b"\r\n")  # ends a cut line, as a chip's boot message does
                self._rtc_path.unlink(missing_ok=True)
                self._cutting.clear()
                self._restored.set()
            raw_repl = process.returncode == 0 and last_words.endswith(_RAW_SOFT_RESET)
            run_main = not raw_repl and process.returncode != -signal.SIGINT

    def _start(self, run_main: bool, reset_cause: int) -> "subprocess.Popen[bytes]":
        rig = self._rig
        tty.setraw(self._board_side)
        modes = termios.tcgetattr(self._board_side)
        modes[tty.LFLAG] |= termios.ISIG | termios.NOFLSH
        modes[tty.CC][termios.VQUIT] = modes[tty.CC][termios.VSUSP] = b"\0"
        termios.tcsetattr(self._board_side, termios.TCSANOW, modes)
        passed_s = int((time.monotonic() - self._powered_at) * self._speed)
        unix_s = rig.first_s + passed_s
        options = self._options | {
            "first_row": int(rig.row_ends_s.searchsorted(passed_s % rig.row_ends_s[-1], "right")),
            "unix_s": unix_s,
            "rtc_offset_s": int(self._rtc_path.read_text() or 0) if self._rtc_path.exists() else -unix_s,
            "plug": True,
            "reset_cause": reset_cause,
            "run_main": run_main and (self.flash / "main.py").exists(),
        }
        return subprocess.Popen(
            [*rig.interpreter, "-i", *rig.boot_arguments(self.flash, options)],
            cwd=self.flash,
            umask=0o077,  # a deploy stores passwords
            env=rig.environment | {"HOME": str(rig.folder)},  # the REPL keeps its history there
            stdin=self._board_side,
            stdout=self._board_side,
            stderr=self._board_side,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def _relay(self, process: "subprocess.Popen[bytes]", booting: bool) -> bytes:
        """Until the process ends or is to be ended. Returns the last bytes that it printed."""
        last_words = typed = b""
        deaf_until = time.monotonic() + booting * _PATIENCE_S  # before it prints, a Ctrl-C would kill it
        awaited: tuple[bytes, ...] = (b"",)
        while not (self._stopping.is_set() or self._cutting.is_set()):
            ended = process.poll() is not None
            ready = select.select([self._inner] + ([] if typed else [self._outer]), [], [], 0.02)[0]
            if self._inner in ready:
                printed = os.read(self._inner, 65536)
                last_words = (last_words + printed)[-64:]
                self._show(printed)
                if last_words.endswith(awaited):
                    deaf_until = 0
            elif ended:
                break
            if self._outer in ready:
                typed = os.read(self._outer, 1024)
            if typed and time.monotonic() > deaf_until:
                before, interrupt, after = typed.partition(_CTRL_C)
                with suppress(BlockingIOError):
                    typed = typed[os.write(self._inner, before + interrupt) :]
                if interrupt and typed == after:
                    # The REPL throws away what was typed before it starts, which a chip does not.
                    deaf_until, awaited, last_words = time.monotonic() + 1, _PROMPTS, b""
        return last_words

    def _show(self, printed: bytes) -> None:
        """As on a UART, what nobody reads is lost. It is the oldest that goes."""
        while printed:
            try:
                printed = printed[os.write(self._outer, printed) :]
            except BlockingIOError:
                if not select.select([], [self._outer], [], 0.2)[1]:
                    termios.tcflush(self._user_side, termios.TCIFLUSH)

    def _resume_raw_repl(self, process: "subprocess.Popen[bytes]") -> None:
        self._read_until_prompt(process)
        os.write(self._inner, _CTRL_A)
        self._read_until_prompt(process)
        self._show(b"MPY: soft reboot\r\nraw REPL; CTRL-B to exit\r\n>")

    def _read_until_prompt(self, process: "subprocess.Popen[bytes]") -> None:
        printed, deadline = b"", time.monotonic() + _PATIENCE_S
        while not printed.endswith(_PROMPTS) and process.poll() is None and time.monotonic() < deadline:
            if select.select([self._inner], [], [], 0.02)[0]:
                printed = printed[-64:] + os.read(self._inner, 65536)
