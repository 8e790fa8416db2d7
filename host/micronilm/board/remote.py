"""A stopped board's files, through mpremote. It is used as a library, so no secret meets a command line."""

import base64
import hashlib
import io
import json
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from micronilm.board.ports import BAUD, open_port
from micronilm.errors import MicronilmError

_INSTALLER = Path(__file__).with_name("installer.py")
_BLOCK_BYTES = 1536
_PATIENCE_S = 5
_SLOWEST_CALL_S = 60  # removing a whole release from flash
_INTERRUPTIONS = 3  # a board that is still booting misses the first
_LINK_FAULTS = (TransportError, OSError, struct.error)


class Remote:
    """Calls the functions in installer.py."""

    def __init__(self, transport: SerialTransport) -> None:
        self._transport = transport

    def call(self, function: str, *arguments: str | int) -> Any:
        output, error = self._transport.exec_raw(f"call(*{[function, *arguments]!r})", timeout=_SLOWEST_CALL_S)
        if error:
            raise TransportExecError(output, error.decode(errors="replace"))
        return json.loads(output.splitlines()[-1])

    def read(self, path: str) -> bytes | None:
        """A file's content, or None if there is no such file."""
        content = b""
        while (encoded := self.call("read", path, len(content))) is not None:
            if not (block := base64.b64decode(encoded)):
                self._verify(path, content)
                return content
            content += block
        return None

    def write(self, path: str, content: bytes, like: str, advance: Callable[[float], None]) -> None:
        """Write a file and verify it. If the board's file `like` has the same content, it is copied from there."""
        self.call("begin", path)
        if self._holds(like, content):
            self.call("append_file", like)
            advance(len(content))
        else:
            for start in range(0, len(content), _BLOCK_BYTES):
                block = content[start : start + _BLOCK_BYTES]
                self.call("append", base64.b64encode(block).decode())
                advance(len(block))
        self.call("end")
        self._verify(path, content)

    def _holds(self, path: str, content: bytes) -> bool:
        return bool(self.call("digest", path) == hashlib.sha256(content).hexdigest())

    def _verify(self, path: str, content: bytes) -> None:
        if not self._holds(path, content):
            raise MicronilmError(f"{path} was damaged in transfer; try again, with another cable if it recurs")


@contextmanager
def stopped_board(port: str) -> Iterator[Remote]:
    """Stops whatever the board runs, and restarts it afterwards, even after a failure."""
    try:
        transport = SerialTransport(port, BAUD, timeout=_PATIENCE_S)
    except (TransportError, ValueError):
        open_port(port, 0).close()  # mpremote drops the reason, which this raises
        raise MicronilmError(f"cannot open {port}; try again") from None
    transport.serial.write_timeout = _PATIENCE_S
    try:
        _interrupt(transport, port)
        transport.exec(_INSTALLER.read_bytes())
        yield Remote(transport)
    except TransportExecError as error:
        raise MicronilmError(_explain(error.error_output.strip().splitlines()[-1])) from error
    except _LINK_FAULTS as error:
        raise MicronilmError(f"lost the board on {port}; it will boot as it is, so just deploy again") from error
    finally:
        _restart(transport)


def _interrupt(transport: SerialTransport, port: str) -> None:
    for _ in range(_INTERRUPTIONS):
        with suppress(TransportError), redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect
            return transport.enter_raw_repl(soft_reset=False, timeout_overall=_PATIENCE_S)  # type: ignore[no-any-return]
    raise MicronilmError(f"MicroPython does not answer on {port}; press reset, or run `micronilm flash --erase`")


def _restart(transport: SerialTransport) -> None:
    with suppress(*_LINK_FAULTS), redirect_stdout(io.StringIO()):
        if transport.in_raw_repl:
            transport.enter_raw_repl(soft_reset=False, timeout_overall=_PATIENCE_S)  # ends a call that was cut short
            transport.exec_raw_no_follow("import machine; machine.reset()")
    with suppress(*_LINK_FAULTS):  # a chip with its own USB has already left the bus
        transport.close()
    transport.serial.close()


def _explain(exception: str) -> str:
    if "ENOSPC" in exception or exception == "OSError: 28":
        return "the board's flash is full; remove files that are not the meter's with mpremote, and deploy again"
    return f"the board failed with {exception}; it needs MicroPython 1.29 (see `micronilm flash`)"
