"""Finds a board's serial port and opens it."""

import errno
import os

import serial
from serial.tools.list_ports import comports

from micronilm.errors import MicronilmError

BAUD = 115_200
_WRITE_TIMEOUT_S = 10
_ADVICE = {
    errno.EACCES: "give yourself access (on Linux, join the dialout group and log in again)",
    errno.EAGAIN: "close the program that is using it",
    errno.EBUSY: "close the program that is using it",
}


def find_port(named: str | None) -> str:
    """The port that the user named, or else the only USB serial port."""
    if named:
        return named
    found = sorted(port.device for port in comports() if port.vid is not None)
    if not found:
        raise MicronilmError(
            "no board found; plug it in with a USB cable that carries data, or name its port with --port "
            "(`micronilm simulate --port` makes a simulated one)"
        )
    if len(found) > 1:
        raise MicronilmError(f"there are several serial ports ({', '.join(found)}); choose one with --port")
    return found[0]


def open_port(port: str, timeout_s: float) -> serial.Serial:
    """Opens the port for this process alone, without resetting the board."""
    try:
        connection = serial.serial_for_url(
            port, BAUD, do_not_open=True, exclusive=True, timeout=timeout_s, write_timeout=_WRITE_TIMEOUT_S
        )
        if os.name == "nt":
            # An ESP32 resets while RTS is set without DTR, and Windows changes the two at different moments.
            connection.dtr = connection.rts = False
        connection.open()
    except (OSError, ValueError) as error:
        raise cannot_open(port, error) from error
    return connection


def cannot_open(port: str, error: Exception) -> MicronilmError:
    code = getattr(error, "errno", None)
    advice = _ADVICE.get(code or 0, "check the cable and the name given to --port")
    return MicronilmError(f"cannot open {port} ({os.strerror(code) if code else error}); {advice}")
