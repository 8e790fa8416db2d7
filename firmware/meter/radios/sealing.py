"""Seals for BLE, with a message counter that never repeats, whenever the power is cut."""

import json
import os
import sys

from cryptolib import aes

from meter import flash
from meter.radios.ccm import crypt

if sys.implementation.name != "micropython":
    from nilmcore._host import const

_ECB = const(1)
_COUNTER_FORMAT = const(1)
_RESERVED_AT_ONCE = const(4096)  # counts for each flash write; a restart skips what is left of them


class Sealer:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self._crypt = crypt  # held, or its overlay would be loaded for each message
        # Each key has its own counter, in a file named after the key's check value.
        self._path = f"ble-{aes(key, _ECB).encrypt(bytes(16))[:4].hex()}.json"
        self._used = self._reserved = 0

    def seal(self, message: bytearray, nonce_start: bytes, tag_bytes: int) -> None:
        """Encrypts in place and appends the counter and the tag. The nonce is 9 given bytes, then the counter."""
        counter = self._count().to_bytes(4, "little")
        message.extend(counter + self._crypt(self._key, nonce_start + counter, message, tag_bytes, False))

    def _count(self) -> int:
        """Raises OSError rather than use a count that the flash does not yet cover."""
        if self._used == self._reserved:
            used = self._used or self._reserved_before()
            reserved = used + _RESERVED_AT_ONCE
            if reserved >> 32:
                raise OSError("its key is used up; deploy with --new-key")
            try:
                flash.replace(self._path, json.dumps({"version": _COUNTER_FORMAT, "reserved": reserved}).encode())
            except OSError:
                raise OSError("it cannot save its counter; free some flash")
            self._used, self._reserved = used, reserved
        self._used += 1
        return self._used

    def _reserved_before(self) -> int:
        if self._path not in os.listdir():
            return 0
        try:
            with open(self._path) as file:
                saved = json.load(file)
            if saved["version"] == _COUNTER_FORMAT and isinstance(saved["reserved"], int) and saved["reserved"] > 0:
                return saved["reserved"]
        except (ValueError, KeyError, TypeError):
            pass
        raise OSError("its counter is damaged; deploy with --new-key")
