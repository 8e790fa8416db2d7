"""The least that can stand in for an ESP32: this one module is `time`, `machine`, `esp32`, `network` and `bluetooth`.

The simulator's own stand-ins take over 20 KB of the heap that tools/heap is there to measure.
`watts` in the current folder has a u16 for each second, and repeats; emptying it is a Ctrl-C. The clamp is on pin 34
and the voltage on pin 35. While the file `stall` is not empty, time passes and the firmware does not run.
"""

import sys

import system_heap  # type: ignore[import-not-found]

if sys.implementation.name != "micropython":
    from typing import Any

    from nilmcore._host import const, micropython

_TICKS = const(0x3FFFFFFF)
_feed = open("watts", "rb")  # noqa: SIM115 - read for as long as the board runs
_stall = open("stall", "rb")  # noqa: SIM115
_us = _watts = 0


def sleep_us(us: int) -> None:
    global _us, _watts
    if _us % 1_000_000 + us >= 1_000_000:
        if _stall.seek(0, 2):
            print("stalled")
            while _stall.seek(0, 2):
                system_heap.pass_time(1000)
        if not (second := _feed.read(2)):
            _feed.seek(0)
            second = _feed.read(2)
        if not second:
            raise KeyboardInterrupt
        _watts = second[0] | second[1] << 8
    _us += us
    system_heap.pass_time(us)


def sleep_ms(ms: int) -> None:
    sleep_us(1000 * ms)


def ticks_us() -> int:
    return _us & _TICKS


def ticks_ms() -> int:
    return _us // 1000 & _TICKS


def ticks_add(ticks: int, ms: int) -> int:
    return (ticks + ms) & _TICKS


def ticks_diff(ticks: int, start: int) -> int:
    return ((ticks - start + 0x20000000) & _TICKS) - 0x20000000


def time() -> int:
    return 1_767_571_200 + _us // 1_000_000


def gmtime(seconds: int) -> "tuple[int]":
    return (1970,)


@micropython.viper
def _wave(us: int, peak_uv: int) -> int:
    """50 Hz around the bias, by Bhaskara's approximation of a sine."""
    bulge = (us % 10_000) * (10_000 - us % 10_000) // 10_000
    swing_uv = peak_uv // 250 * 16 * bulge // (50_000 - 4 * bulge) * 250  # in steps, to stay within 32 bits
    return 1_320_000 + (swing_uv if us % 20_000 < 10_000 else 0 - swing_uv) + us * us % 2999


class ADC:
    ATTN_11DB = 3

    def __init__(self, pin: int, atten: int) -> None:
        self.pin = pin

    def read_uv(self) -> int:
        return _wave(_us % 1_000_000, _watts * 6764 // 100 if self.pin == 34 else 976_800)


def _itself(*args: object, **keys: object) -> "Any":
    return sys.modules["machine"]


def isconnected() -> bool:
    return True


def config(*args: object, **keys: object) -> "tuple[int, bytes]":
    return 0, bytes(6)


def gatts_register_services(services: object) -> "tuple[tuple[int, int]]":
    return ((1, 2),)


def idf_heap_info(kind: int) -> "list[tuple[int, int, int, int]]":
    """Total, free, largest block and least free. The counter is one block."""
    free, least = system_heap.figures()[2:]
    return [(free, free, free, least)]


Pin, UUID, STA_IF, HEAP_DATA, reset, unique_id = int, str, 0, 0, sys.exit, bytes
RTC = WDT = feed = WLAN = BLE = active = connect = disconnect = hostname = irq = gap_advertise = _itself
sleep = sleep_us
for name in "time", "machine", "esp32", "network", "bluetooth":
    sys.modules[name] = sys.modules[__name__]
