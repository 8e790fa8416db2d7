"""A board's files, and the way to them over USB: mpremote, as a library, so that no secret meets a command line."""

import base64
import hashlib
import io
import json
import struct
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, redirect_stdout, suppress
from typing import Any

from mpremote.transport import TransportError

from micronilm.board.ports import LONGEST_STALL_S, close_port, open_port
from micronilm.board.toolchain.modules import firmware_modules
from micronilm.errors import MicronilmError

# The meter's watchdog cannot be stopped, so every call feeds it. It also restarts a board that is abandoned here.
_CALLER = """
import json, machine
watchdog = machine.WDT(timeout=120_000)
def answer(*arguments):
    watchdog.feed()
    print(json.dumps(call(*arguments)))
"""
_INTERRUPT_S = 5
_INTERRUPTIONS = LONGEST_STALL_S // _INTERRUPT_S  # a board that is still booting misses the first
_SLOWEST_CALL_S = 30  # removing a whole release from flash
_MOST_READS = 3  # a board that is metering may save a file while it is being read
_LINK_FAULTS = (TransportError, OSError, struct.error)


class Files(ABC):
    block_bytes: int  # of a file, in one call

    @abstractmethod
    def call(self, function: str, *arguments: str | int) -> Any:
        """Calls a function of the firmware's installer.py."""

    def read(self, path: str) -> bytes | None:
        """A file's content, or None if there is no such file."""
        for _ in range(_MOST_READS):
            if (content := self._read_once(path)) is None or self._holds(path, content):
                return content
        raise _damaged(path)

    def write(self, path: str, content: bytes, like: str, advance: Callable[[float], None] = lambda _: None) -> None:
        """Write a file and verify it. If the board's file `like` has the same content, it is copied from there."""
        if self.call("copy", like, path, hashlib.sha256(content).hexdigest()):
            return advance(len(content))
        for start in range(0, len(content) or 1, self.block_bytes):
            block = content[start : start + self.block_bytes]
            self.call("write", path, start, base64.b64encode(block).decode())
            advance(len(block))
        if not self._holds(path, content):
            raise _damaged(path)

    def _read_once(self, path: str) -> bytes | None:
        content = b""
        while (encoded := self.call("read", path, len(content), self.block_bytes)) is not None:
            content += (block := base64.b64decode(encoded))
            if len(block) < self.block_bytes:
                return content
        return None

    def _holds(self, path: str, content: bytes) -> bool:
        return bool(self.call("digest", path) == hashlib.sha256(content).hexdigest())


class StoppedBoard(Files):
    block_bytes = 1536

    def __init__(self, port: str) -> None:
        self._port = port
        self._transport = open_port(port, _INTERRUPT_S)
        self._deadline = 0.0
        # mpremote waits for as long as bytes keep coming, and a meter that has restarted never stops talking.
        self._read_port, self._transport.serial.read = self._transport.serial.read, self._read_in_time

    def start(self) -> None:
        """Stop whatever the board runs, empty its heap, and give it the installer."""
        if not any(self._interrupt(soft_reset=True) for _ in range(_INTERRUPTIONS)):
            raise MicronilmError(
                f"MicroPython does not answer on {self._port}; press reset and try again. "
                "A new board needs `micronilm flash IMAGE --erase` first"
            )
        self.run(firmware_modules()["meter.installer"].read_text(encoding="utf-8") + _CALLER)

    def close(self) -> None:
        """Restart the board, if it was stopped."""
        if self._transport.in_raw_repl and self._interrupt(soft_reset=False):  # which ends a call that was cut short
            with suppress(*_LINK_FAULTS), self._within(_INTERRUPT_S):
                self._transport.exec_raw_no_follow("import machine; machine.reset()")
        close_port(self._transport)

    def call(self, function: str, *arguments: str | int) -> Any:
        output = self.run(f"answer(*{[function, *arguments]!r})")
        try:
            return json.loads(output.strip().rpartition(b"\n")[2])  # the radio may have logged something first
        except ValueError as error:
            raise self._lost() from error

    def run(self, source: str) -> bytes:
        """Run Python on the board and return what it printed."""
        try:
            with self._within(_SLOWEST_CALL_S):
                output, traceback = self._transport.exec_raw(source, timeout=_SLOWEST_CALL_S)
        except _LINK_FAULTS as error:
            raise self._lost() from error
        if traceback:
            raise explained(traceback.decode(errors="replace").strip().rpartition("\n")[2])
        return bytes(output)

    def _interrupt(self, soft_reset: bool) -> bool:
        with suppress(*_LINK_FAULTS), self._within(_INTERRUPT_S):
            self._transport.enter_raw_repl(soft_reset, timeout_overall=_INTERRUPT_S)
            return True
        return False

    @contextmanager
    def _within(self, seconds: float) -> Iterator[None]:
        self._deadline = time.monotonic() + seconds
        with redirect_stdout(io.StringIO()):  # mpremote prints whatever it did not expect
            yield

    def _read_in_time(self, size: int) -> bytes:
        if time.monotonic() > self._deadline:
            raise TransportError("timed out")
        return bytes(self._read_port(size))

    def _lost(self) -> MicronilmError:
        return MicronilmError(
            f"lost the board on {self._port}; it will still boot, so check the cable and deploy again"
        )


@contextmanager
def stopped_board(port: str) -> Iterator[StoppedBoard]:
    """The board restarts afterwards, even after a failure."""
    with closing(StoppedBoard(port)) as board:
        board.start()
        yield board


def _damaged(path: str) -> MicronilmError:
    return MicronilmError(f"{path} was damaged in transfer; try again, and over USB with another cable if it recurs")


def explained(exception: str) -> MicronilmError:
    if "ENOSPC" in exception or exception == "OSError: 28":
        return MicronilmError(
            "the board's flash is full; remove files that are not the meter's with mpremote, and deploy again"
        )
    return MicronilmError(f"the board failed with {exception}; it needs MicroPython 1.29 (see `micronilm flash`)")
