"""Opens the owner's requests, and seals the replies (formats/remote.md)."""

import hashlib
import io
import json
import os
import sys

from meter.radios.ccm import crypt

if sys.implementation.name != "micropython":
    from collections.abc import Callable

    from meter.radios.mqtt import Client
    from nilmcore._host import const


_VERSION = b"\1"
_NONCE_BYTES = const(13)
_TAG_BYTES = const(8)
_PART_BYTES = const(192)  # a reply goes in parts, since a long one would find no room in the heap


def opened(key: bytes, message: bytes) -> "bytes | None":
    """None unless the owner sealed it."""
    nonce, body = message[1 : 1 + _NONCE_BYTES], bytearray(message[1 + _NONCE_BYTES : -_TAG_BYTES])
    if message[:1] != _VERSION or not body:
        return None
    tag = crypt(_derived(key, b"in"), nonce, body, _TAG_BYTES, True)
    differs = sum(ours ^ theirs for ours, theirs in zip(tag, message[-_TAG_BYTES:]))  # in the same time, wherever
    return None if differs else bytes(body)


def send(client: "Client", topic: bytes, key: bytes, request: bytes, challenge: bytes, reply: object) -> None:
    """With None for a `reply`, only the challenge."""

    def send_part(number: int, last: bool, text: bytes) -> None:
        nonce = os.urandom(_NONCE_BYTES)
        part = bytearray(request[1 : 1 + _NONCE_BYTES] + challenge + bytes((number, last)) + text)
        tag = crypt(_derived(key, b"out"), nonce, part, _TAG_BYTES, False)
        client.publish(topic, _VERSION + nonce + part + tag, False)

    parts = _Parts(send_part)
    if reply is not None:
        json.dump(reply, parts)  # type: ignore[arg-type]
    send_part(parts.count, True, parts.value)


def _derived(key: bytes, direction: bytes) -> bytes:
    return hashlib.sha256(key + direction).digest()[:16]


class _Parts(io.IOBase):
    def __init__(self, send: "Callable[[int, bool, bytes], None]") -> None:
        self.send, self.count, self.value = send, 0, b""

    def write(self, text: bytes) -> int:
        self.value += text
        while len(self.value) > _PART_BYTES:
            self.send(self.count, False, self.value[:_PART_BYTES])
            self.count, self.value = self.count + 1, self.value[_PART_BYTES:]
        return len(text)
