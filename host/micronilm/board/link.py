"""The serial link to a running meter: JSON lines in, console commands out."""

import json
import time
from contextlib import suppress
from typing import Any, Self

from micronilm.board.ports import LONGEST_STALL_S, close_port, find_port, open_port
from micronilm.errors import MicronilmError

Message = dict[str, Any]

_POLL_S = 0.2
_LONGEST_LINE_BYTES = 64 * 1024
_LONGEST_COMMAND_BYTES = 200


class BoardRefusal(MicronilmError):
    """The board understood a command and said no."""


class Link:
    def __init__(self, port: str | None = None) -> None:
        self.port = find_port(port)
        self._transport = open_port(self.port, _POLL_S)
        self._serial = self._transport.serial
        self._received = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        close_port(self._transport)

    def read(self, timeout_s: float = LONGEST_STALL_S) -> Message:
        """The next JSON line. Anything else, such as a boot banner or half a line, is passed over."""
        return self._read_until(time.monotonic() + timeout_s)

    def next_reading(self, timeout_s: float = LONGEST_STALL_S) -> Message:
        deadline = time.monotonic() + timeout_s
        while (message := self._read_until(deadline)).get("type") != "reading":
            pass
        return message

    def ask(self, command: str, timeout_s: float = LONGEST_STALL_S) -> Message:
        """Send a console command and return its reply, dropping the readings that arrive meanwhile."""
        if not command.isprintable() or len(command.encode()) > _LONGEST_COMMAND_BYTES:
            raise MicronilmError(f"the board takes one line of printable text, {_LONGEST_COMMAND_BYTES} bytes at most")
        deadline = time.monotonic() + timeout_s
        try:
            self._serial.write(f"\n{command}\n".encode())  # the first newline ends whatever was half typed
        except OSError as error:
            raise self._lost() from error
        while True:
            message = self._read_until(deadline)
            if message.get("type") == "reply" and _answers(message, command):
                if "error" in message:
                    raise BoardRefusal(message["error"])
                return message

    def set_clock(self) -> None:
        self.ask(f"time {round(time.time())}")

    def _read_until(self, deadline: float) -> Message:
        while True:
            while b"\n" in self._received:
                line, self._received = self._received.split(b"\n", 1)
                if line.startswith(b"{"):
                    with suppress(ValueError, RecursionError):
                        return dict(json.loads(line))
            if time.monotonic() > deadline:
                raise MicronilmError(
                    f"no answer from a meter on {self.port}; press its reset button, or run `micronilm deploy`"
                )
            try:
                arrived = self._serial.read(self._serial.in_waiting or 1)
            except OSError as error:
                raise self._lost() from error
            self._received = self._received[-_LONGEST_LINE_BYTES:] + arrived

    def _lost(self) -> MicronilmError:
        return MicronilmError(f"lost the connection to {self.port}; check the cable and try again")


def _answers(reply: Message, command: str) -> bool:
    """A reply names no command if the board ran out of memory, or if it is to the noise of the port being opened."""
    if reply.get("command") == "":
        return "memory" in reply.get("error", "")
    return reply.get("command") == command.split()[0]
