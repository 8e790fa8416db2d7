"""Stand-ins for the `machine`, `network` and `bluetooth` modules of an ESP32."""

import sys

if sys.implementation.name != "micropython":
    from collections.abc import Callable
    from typing import Any

    from micronilm.simulator.standins.house import House

_RESET_STATUS = 64  # the process ends with this where a chip would restart
_ADDRESS = b"\x02\x00\x00\x51\x3a\x7e"


class _Adc:
    ATTN_11DB = 3

    def __init__(self, channel_of: "Callable[[int], Any]") -> None:
        self._channel_of = channel_of

    def __call__(self, pin: int, atten: int = 0) -> "Any":
        return self._channel_of(pin)


class Machine:
    """It is its own RTC and watchdog."""

    Pin = int
    STARVED_STATUS = 65  # the process ends with this where the watchdog would restart a chip
    PWRON_RESET, HARD_RESET, WDT_RESET = 1, 2, 3
    cause = PWRON_RESET  # of the last restart

    def __init__(self, house: "House", channel_of: "Callable[[int], Any]", rtc_path: str) -> None:
        self.ADC = _Adc(channel_of)
        self._house = house
        self._rtc_path = rtc_path
        self._timeout_us = self._fed_us = 0

    def unique_id(self) -> bytes:
        return _ADDRESS

    def reset(self) -> None:
        sys.exit(_RESET_STATUS)

    def reset_cause(self) -> int:
        return self.cause

    def RTC(self) -> "Machine":
        return self

    def datetime(self, fields: "tuple[int, ...]") -> None:
        year, month, day, _, hour, minute, second = fields[:7]
        year, month = (year, month - 3) if month > 2 else (year - 1, month + 9)  # from March, so leap days come last
        days = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 719469
        self._house.rtc_offset_s = days * 86400 + hour * 3600 + minute * 60 + second - self._house.unix_s
        with open(self._rtc_path, "w") as stream:  # so that it outlives a reset
            stream.write(str(self._house.rtc_offset_s))

    def WDT(self, timeout: int = 5000) -> "Machine":
        self._timeout_us = timeout * 1000
        self.feed()
        return self

    def feed(self) -> None:
        self._fed_us = self._house.us - self._house.paused_us

    def starved(self) -> bool:
        return 0 < self._timeout_us < self._house.us - self._house.paused_us - self._fed_us


class Network:
    """A Wi-Fi that takes any password but "wrong password". The sockets are the PC's own."""

    STA_IF = 0
    joined = True

    def WLAN(self, interface: int = 0) -> "Network":
        return self

    def isconnected(self, *_: object, **__: object) -> bool:
        return self.joined

    def connect(self, ssid: str, password: str) -> None:
        self.joined = password != "wrong password"

    active = disconnect = config = status = hostname = isconnected


class Bluetooth:
    """A radio that nobody hears."""

    UUID = str

    def BLE(self) -> "Bluetooth":
        return self

    def config(self, *_: object, **__: object) -> "tuple[int, bytes]":
        return 0, _ADDRESS

    def gatts_register_services(self, services: object) -> "tuple[tuple[int, int]]":
        return ((1, 2),)

    active = irq = gap_advertise = config


class UnreadUsb:
    """The S3's own port. While a program holds it open without reading, each write waits, and is then dropped."""

    def __init__(self, house: "House", unread_s: int) -> None:
        self._house = house
        self._read_from_s = house.unix_s + unread_s

    def write(self, text: str) -> None:
        if self._house.unix_s < self._read_from_s:
            self._house.sleep_ms(500)
        else:
            sys.stdout.write(text)
