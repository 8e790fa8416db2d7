"""The radios with no meter around them, on MicroPython: a view, a virtual clock and a network in memory."""

import sys
from collections import namedtuple

from fake_network import FakeNetwork

from meter.radios.setup import set_up
from metering.ledger import Ledger
from metering.view import View

if sys.implementation.name != "micropython":
    from typing import Any

Find = namedtuple("Find", ("identity", "name", "confidence", "label", "description", "percent"))

_TICKS_PERIOD = 1 << 30  # as on an ESP32

SETTINGS: "dict[str, Any]" = {
    "node": "meter",
    "wifi": {"ssid": "home", "password": "wifi secret", "ntp": "", "ntp_port": 123},
    "mqtt": {
        "host": "broker.invalid",
        "port": 1883,
        "user": "meter",
        "password": "broker secret",
        "discovery_prefix": "homeassistant",
        "interval_s": 10,
    },
}


class VirtualClock:
    """Its ticks wrap ten seconds after it starts."""

    def __init__(self) -> None:
        self.elapsed_ms = 0

    def sleep_ms(self, ms: int) -> None:
        self.elapsed_ms += ms

    def ticks_ms(self) -> int:
        return (self.elapsed_ms - 10000) % _TICKS_PERIOD

    def ticks_add(self, ticks: int, ms: int) -> int:
        return (ticks + ms) % _TICKS_PERIOD

    def ticks_diff(self, later: int, earlier: int) -> int:
        return (later - earlier + _TICKS_PERIOD // 2) % _TICKS_PERIOD - _TICKS_PERIOD // 2

    def unix_s(self) -> None:
        return None


class NoFlash:
    def read(self, name: str) -> None:
        return None

    def replace(self, name: str, *_: object) -> None:
        raise OSError

    overwrite = rename = replace


class Rig:
    def __init__(self, settings: "dict[str, Any]" = SETTINGS) -> None:
        self.clock = clock = VirtualClock()
        self.network = FakeNetwork(self.clock.sleep_ms)
        self.network.install()
        self.named: list[tuple[int, str]] = []
        self.ledger = Ledger(NoFlash(), [], [0, 0, 0], 0, 0)
        self.view = view = View("meter", "real")
        view.mode, view.mains_w = "discovery", 300
        view.finds = [
            Find(7, "", 80, "kettle_7", "2.0 kW for 3 minutes", 4),
            Find(9, "fridge", 0, "fridge", "90 W for 20 minutes", 9),
        ]
        view.arrange(["find_7", "fridge", "other"], ["kettle_7", "fridge", "other"], 2)
        view.show_totals({"fridge": 5, "other": 7}, [])
        (self.wifi,) = set_up(settings, clock)  # type: ignore[arg-type]
        self.wifi.publish(self)  # it stands in for the metering

    def name_find(self, identity: int, name: str) -> None:
        self.named.append((identity, name))

    def run(self, seconds: int, polls_a_second: int = 10) -> int:
        """Returns how many of those milliseconds the polls blocked for."""
        end_ms = self.clock.elapsed_ms + 1000 * seconds
        blocked_ms = 0
        while self.clock.elapsed_ms < end_ms:
            before_ms = self.clock.elapsed_ms
            self.wifi.poll()
            blocked_ms += self.clock.elapsed_ms - before_ms
            self.clock.sleep_ms(1000 // polls_a_second)
        return blocked_ms
