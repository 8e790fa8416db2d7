"""A non-blocking MQTT 3.1.1 client, QoS 0 only. The built-in `umqtt` would stall the meter on a silent broker.

Memory is bounded whatever the broker sends: of a long packet only the start is kept. What is written waits in
the radio's memory until the broker has it, and only an answer shows when that is. So packets go in batches that fit one
TCP segment and end in a ping, and no batch is written before the last one has been answered.
"""

import sys

if sys.implementation.name != "micropython":
    from typing import Any

    from nilmcore._host import const

_CONNECT = const(0x10)
_CONNACK = const(0x20)
_PUBLISH = const(0x30)
_SUBSCRIBE = const(0x82)
_PINGRESP = const(0xD0)
_PINGREQ = b"\xc0\0"
_RETAIN = const(1)

_KEEP_ALIVE_S = const(60)
_PING_S = const(20)
_GREETING_S = const(15)  # for the TCP connection and the broker's answer together
_KEPT_BYTES = const(256)  # more than any topic of ours with a name for its payload
_REQUEST_BYTES = const(576)  # or on the owner's topic, the longest request
_READ_BYTES = const(192)  # small pieces find room in a crowded heap
_MOST_READS = const(32)  # for one message: all that a socket holds
_BATCH_BYTES = const(300)  # a batch takes no packet after the one that passes this


def _field(text: "str | bytes") -> bytes:
    data = text.encode() if isinstance(text, str) else text
    return len(data).to_bytes(2, "big") + data


def _packet(kind: int, *body: bytes) -> bytes:
    size = sum(map(len, body))  # under 16 KiB, so its length takes one or two groups of 7 bits
    header = bytes((kind, size) if size < 128 else (kind, size & 127 | 128, size >> 7))
    return b"".join((header,) + body)


class Client:
    """One connection. Any fault, a timeout too, is an OSError, after which the owner closes it."""

    def __init__(self, sock: "Any", login: "tuple[str, str, str, str]", diversion: str = "") -> None:
        """With a `diversion`, all that is published goes to that topic instead, and is not retained."""
        client_id, will_topic, user, password = login
        self._socket = sock
        self._diversion = diversion
        self._accepted = False
        self._answer_due = True  # first the broker's greeting
        self._outbox: list[bytes] = []
        self._inbox = b""
        self._skip_bytes = 0
        self._packet_id = 0
        self._ping_s = self._give_up_s = 0
        flags = 0x26  # a clean session, and a retained will
        fields = _field(client_id) + _field(will_topic) + _field("offline")
        if user:
            flags |= 0xC0
            fields += _field(user) + _field(password)
        self._unwritten = _packet(_CONNECT, b"\0\4MQTT\4", bytes((flags, 0, _KEEP_ALIVE_S)), fields)

    def close(self) -> None:
        """Sends no DISCONNECT, so that the broker publishes the will."""
        self._socket.close()

    def has_room(self) -> bool:
        """Queue nothing unless this is so."""
        return not self._answer_due and sum(map(len, self._outbox)) < _BATCH_BYTES

    def publish(self, topic: "str | bytes", payload: "str | bytes", retain: bool) -> None:
        if self._diversion:
            topic, retain = self._diversion, False
        data = payload.encode() if isinstance(payload, str) else payload
        self._outbox.append(_packet(_PUBLISH | retain, _field(topic), data))

    def subscribe(self, *topics: "str | bytes") -> None:
        self._packet_id = self._packet_id % 255 + 1
        filters = (_field(topic) + b"\0" for topic in topics)
        self._outbox.append(_packet(_SUBSCRIBE, bytes((0, self._packet_id)), *filters))

    def flush(self, now_s: int) -> None:
        """Writes what it may."""
        if not self._answer_due and (self._outbox or now_s >= self._ping_s):
            batch: list[bytes] = []
            while self._outbox and sum(map(len, batch)) < _BATCH_BYTES:
                batch.append(self._outbox.pop(0))
            self._unwritten = b"".join(batch + [_PINGREQ])
            self._answer_due, self._ping_s = True, now_s + _PING_S
        if self._unwritten:
            self._unwritten = self._unwritten[self._socket.write(self._unwritten) or 0 :]
        if not self._give_up_s:  # counted from now, as looking up the broker's name may have taken long
            self._give_up_s = now_s + _GREETING_S
        elif now_s >= self._give_up_s:
            raise OSError("it does not answer")

    def receive(self, now_s: int) -> "tuple[bytes, bytes, bool] | None":
        """The next message as topic, payload and whether it was retained. None if there is none yet."""
        for _ in range(_MOST_READS):
            packet = self._take_packet()
            if packet is None:
                if self._read():
                    continue
                break
            kind, body = packet
            if not self._accepted:
                self._greet(kind, body)
            if kind in (_CONNACK, _PINGRESP) and not self._unwritten:
                self._answer_due, self._give_up_s = False, now_s + _KEEP_ALIVE_S
            elif kind & ~_RETAIN == _PUBLISH:
                end = 2 + int.from_bytes(body[:2], "big")
                return body[2:end], body[end:], kind & _RETAIN == _RETAIN
        return None

    def _greet(self, kind: int, body: bytes) -> None:
        if kind != _CONNACK or len(body) != 2:
            raise OSError("it does not speak plain MQTT")
        if body[1]:
            raise OSError("it refused the user or password" if body[1] in (4, 5) else "it refused the connection")
        self._accepted = True

    def _read(self) -> bool:
        data = self._socket.read(_READ_BYTES)
        if data == b"":
            raise OSError("it closed the connection")
        if data:
            self._inbox += data[self._skip_bytes :]
            self._skip_bytes = max(0, self._skip_bytes - len(data))
        return bool(data)

    def _take_packet(self) -> "tuple[int, bytes] | None":
        inbox = self._inbox
        size = 0
        for start in range(2, 6):  # the length follows the first byte, in up to four groups of 7 bits
            if len(inbox) < start:
                return None
            size |= (inbox[start - 1] & 127) << 7 * (start - 2)
            if inbox[start - 1] < 128:
                end = start + min(size, _REQUEST_BYTES if b"/remote/in" in inbox else _KEPT_BYTES)
                if len(inbox) < end:
                    return None
                self._skip_bytes = max(0, start + size - len(inbox))
                self._inbox = inbox[start + size :]
                return inbox[0], inbox[start:end]
        raise OSError("it does not speak plain MQTT")
