"""The BLE transport: BTHome adverts for Home Assistant, and each reading over the Nordic UART service.

It only speaks. What a central writes is never read, so nothing can be changed over BLE.
"""

import json
import sys
from binascii import b2a_base64

from meter.radios.bthome import advert
from meter.radios.places import Places
from meter.radios.sealing import Sealer

if sys.implementation.name != "micropython":
    from typing import Any

    from metering.books import Metering
    from metering.view import View
    from nilmcore._host import const

_IRQ_CENTRAL_CONNECT = const(1)
_IRQ_CENTRAL_DISCONNECT = const(2)
_IRQ_MTU_EXCHANGED = const(21)
_FLAG_WRITE = const(0x08)
_FLAG_NOTIFY = const(0x10)

_UART_UUID = "6E40000{}-B5A3-F393-E0A9-E50E24DCCA9E"  # 1: the service, 2: takes writes, 3: notifies
_UART_NONCE = b"micronilm"  # unlike BTHome's it holds no address, which macOS hides from programs
_UART_TAG_BYTES = const(8)
_PADDING_STEP = const(64)

_SMALLEST_MTU = const(23)
_LARGEST_MTU = const(247)
_NOTIFICATIONS_PER_POLL = const(8)
_ADVERT_INTERVAL_US = const(500_000)
_READINGS_PER_ADVERT = const(5)


class Ble:
    def __init__(self, bluetooth: "Any", node: str, settings: "dict[str, Any]") -> None:
        self.problem = ""
        self._sealer = None
        if settings["key"]:
            self._sealer = Sealer(bytes.fromhex(settings["key"]))
        self._places = Places(settings["advertise"])
        self._readings = 0
        self._advert = b""
        self._advertised: bool | None = None  # whether the advert on the air is connectable; None if out of date
        self._central: int | None = None
        self._mtu = _SMALLEST_MTU
        self._unsent = memoryview(b"")
        self._padded_bytes = 0
        name = node.encode()[:29]
        self._scan_response = bytes((1 + len(name), 0x09)) + name

        self._radio = radio = bluetooth.BLE()
        radio.active(True)
        radio.config(gap_name=name, mtu=_LARGEST_MTU)
        radio.irq(self._on_event)
        service, writes, notifies = (bluetooth.UUID(_UART_UUID.format(n)) for n in (1, 2, 3))
        characteristics = ((notifies, _FLAG_NOTIFY), (writes, _FLAG_WRITE))
        self._handle = radio.gatts_register_services(((service, characteristics),))[0][0]
        self._mac = radio.config("mac")[1]

    def status(self) -> "dict[str, object]":
        return {"transport": "ble", "connected": self._central is not None, "problem": self.problem}

    def publish(self, metering: "Metering") -> None:
        view = metering.view
        number, age = divmod(self._readings, _READINGS_PER_ADVERT)
        self._readings += 1
        try:
            if age == 0:
                values = self._places.values(view)
                self._advert = advert(values, view.mains_w is not None, number, self._mac, self._sealer)
                self._advertised = None
                self.problem = ""
            if self._central is None:
                self._unsent = memoryview(b"")
            elif not self._unsent:  # a slow central misses whole readings
                self._unsent = memoryview(self._record(view))
        except OSError as error:
            self._advert = b""
            self._radio.gap_advertise(None)  # an advert that stayed on the air would pass for a live reading
            self.problem = f"BLE is silent because {error}"

    def poll(self) -> None:
        central = self._central
        connectable = central is None  # one central at a time, while the adverts go on
        try:
            if self._advert and self._advertised != connectable:
                self._radio.gap_advertise(
                    _ADVERT_INTERVAL_US, self._advert, resp_data=self._scan_response, connectable=connectable
                )
                self._advertised = connectable
            for _ in range(_NOTIFICATIONS_PER_POLL):
                if connectable or not self._unsent:
                    break
                size = self._mtu - 3
                self._radio.gatts_notify(central, self._handle, self._unsent[:size])
                self._unsent = self._unsent[size:]
        except OSError:
            pass  # the stack's buffers are full, or the central has just left: the next poll tries again

    def _record(self, view: "View") -> bytes:
        if self._sealer is None:
            return json.dumps(view.reading()).encode() + b"\n"
        line = bytearray(json.dumps(view.reading()), "utf-8")
        # A line's length would tell a stranger what is running, so none is shorter than an earlier one.
        self._padded_bytes = max(self._padded_bytes, len(line) + -len(line) % _PADDING_STEP)
        line.extend(b" " * (self._padded_bytes - len(line)))
        self._sealer.seal(line, _UART_NONCE, _UART_TAG_BYTES)
        return b2a_base64(line)

    def _on_event(self, event: int, data: "tuple[int, ...]") -> None:
        if event == _IRQ_CENTRAL_CONNECT:
            self._central = data[0]
            self._advertised = None  # the stack stops advertising when a central connects
        elif event == _IRQ_CENTRAL_DISCONNECT:
            self._central = None
            self._mtu = _SMALLEST_MTU
        elif event == _IRQ_MTU_EXCHANGED:
            self._mtu = data[1]
