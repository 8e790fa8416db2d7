"""JSON lines out and console lines in, over the REPL's own streams. Neither waits for the other end."""

import io
import json
import select
import sys
import time

if sys.implementation.name != "micropython":
    from typing import Any

    from nilmcore._host import const

_time: "Any" = time
_MOST_LINE_BYTES = const(200)  # under the 260 that the board buffers between two polls
_STALL_MS = const(400)  # beyond the time that the bytes themselves take, at 10 a millisecond
_MOST_AT_ONCE = const(24)  # totals in a reading
_REST_MS = const(10_000)


class Port(io.IOBase):
    """The S3's own USB waits 500 ms in each write while it is open and unread. After one such, writes are dropped."""

    def __init__(self, sink: "Any") -> None:
        self.sink = sink
        self.stalled_at: int | None = None

    def ready(self) -> bool:
        if self.stalled_at is not None and not 0 <= _time.ticks_diff(_time.ticks_ms(), self.stalled_at) < _REST_MS:
            self.stalled_at = None
        return self.stalled_at is None

    def write(self, text: str) -> int:
        if self.stalled_at is None:
            began = _time.ticks_ms()
            self.sink.write(text)
            if _time.ticks_diff(_time.ticks_ms(), began) > _STALL_MS + len(text) // 10:
                self.stalled_at = began
        return len(text)


class Serial:
    """Ctrl-C is left to MicroPython, which raises KeyboardInterrupt wherever the firmware is."""

    def __init__(self, source: "Any", sink: "Any") -> None:
        self.quiet = False
        self._source = source
        self.port = Port(sink)
        self._readable: Any = select.poll()
        self._readable.register(source, select.POLLIN)
        self._writable: Any = select.poll()
        self._writable.register(sink, select.POLLOUT)
        self._typed = b""
        self._mid_line = False

    def has_room(self) -> bool:
        """False when a write would stall. An ESP32 always polls as writable, so there only a stall tells."""
        return self.port.ready() and bool(self._writable.poll(0))

    def send(self, line: "dict[str, Any]") -> None:
        if self.has_room():
            port = self.port
            if self._mid_line:  # a Ctrl-C or a stall cut the last one short
                port.write("\n")
            self._mid_line = True
            try:
                # Asking for a block the size of a long line would grow the heap into the radio's memory.
                is_long = line["type"] == "reply" or line["type"] == "reading" and len(line["wh"]) > _MOST_AT_ONCE
                text = "" if is_long else json.dumps(line)
            except MemoryError:
                text = ""
            if text:
                port.write(text)
            else:
                json.dump(line, port)  # many small writes: slow, but it needs no block of heap
            port.write("\n")
            self._mid_line = port.stalled_at is not None

    def receive(self) -> "bytes | None":
        """The next whole line. One that is too long comes back cut to a byte more than the limit."""
        for _ in range(_MOST_LINE_BYTES + 2):
            byte = self._readable.poll(0) and self._source.read(1)
            if not byte:
                break
            self.port.stalled_at = None  # whoever types is reading
            if byte in b"\r\n":
                line, self._typed = self._typed, b""
                if line:
                    return line
            elif len(self._typed) <= _MOST_LINE_BYTES:
                self._typed += byte
        return None

    def overflowed(self, line: bytes) -> bool:
        return len(line) > _MOST_LINE_BYTES
