"""Keeps Wi-Fi joined, and runs the services that need it. Sockets never block, so an outage costs no readings."""

import errno
import sys

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.clock import Clock
    from metering.books import Metering
    from nilmcore._host import const

_REJOIN_S = const(60)  # the chip retries by itself, but can stick after the access point restarts
_STALLED_MS = const(3000)  # after one slow look-up the meter and its console get a turn before the next

# A name look-up is the one call that blocks, until the IP stack gives up. Each second of that is paid for
# by this many without one, and a server may run this far into debt: 150 s of look-ups, then 0.25% of the time.
# That is half an hour of tries for a `.local` name, long enough for Home Assistant to start after a power cut.
_REST_PER_STALL = const(400)
_MOST_DEBT_S = const(60000)


class Wifi:
    def __init__(self, wlan: "Any", networks: "list[tuple[str, str]]", clock: "Clock") -> None:
        self.services: list[Any] = []  # each has poll(now_s, metering), stop() and problem
        self.broker: Any = None  # one of them, if there is one
        self.problem = ""
        self._wlan = wlan
        self._networks = networks  # one or two, each a name and a password; they take turns
        self._clock = clock
        self._metering: Metering | None = None
        self._now_s = 0  # counted here because ticks wrap, and a rest can be longer than they span
        self._counted_ms = clock.ticks_ms()
        self._rejoin_s = _REJOIN_S
        wlan.active(True)
        self._join()

    def publish(self, metering: "Metering") -> None:
        self._metering = metering

    def status(self) -> "dict[str, object]":
        return {"transport": "wifi", "connected": self._wlan.isconnected(), "problem": self.problem}

    def poll(self) -> None:
        clock = self._clock
        seconds = clock.ticks_diff(clock.ticks_ms(), self._counted_ms) // 1000
        self._counted_ms = clock.ticks_add(self._counted_ms, seconds * 1000)
        self._now_s += seconds
        if self._wlan.isconnected():
            self._rejoin_s = self._now_s + _REJOIN_S
            self.problem = ""
            for service in self.services:
                if clock.ticks_diff(clock.ticks_ms(), self._counted_ms) < _STALLED_MS:
                    service.poll(self._now_s, self._metering)
                self.problem = service.problem or self.problem
        elif self._now_s >= self._rejoin_s:
            self._rejoin_s = self._now_s + _REJOIN_S
            self.problem = "cannot join Wi-Fi; check wifi.ssid and wifi.password, and that it offers 2.4 GHz"
            for service in self.services:
                service.stop()
            self._networks.reverse()
            self._join()

    def _join(self) -> None:
        try:
            self._wlan.disconnect()  # the chip refuses to connect while it is still trying
            self._wlan.connect(*self._networks[0])
        except OSError:
            pass  # the next rejoin reports it and tries again


class Server:
    """Opens non-blocking sockets to one host."""

    def __init__(self, sockets: "Any", host: str, port: int, clock: "Clock") -> None:
        self.host = host
        self._port = port
        self._sockets = sockets
        self._clock = clock
        self._address = None
        self._debt_ends_s = 0

    def open(self, now_s: int, datagrams: bool = False) -> "Any":
        """A socket that has begun to connect. Raises OSError."""
        sockets = self._sockets
        if self._debt_ends_s - now_s < _MOST_DEBT_S:
            self._look_up(now_s)
        if self._address is None:
            raise OSError("its name was not found")
        sock = sockets.socket(sockets.AF_INET, sockets.SOCK_DGRAM if datagrams else sockets.SOCK_STREAM)
        try:
            sock.setblocking(False)
            sock.connect(self._address)
        except OSError as error:
            if error.errno != errno.EINPROGRESS:
                sock.close()
                raise
        return sock

    def _look_up(self, now_s: int) -> None:
        started_ms = self._clock.ticks_ms()
        try:
            self._address = self._sockets.getaddrinfo(self.host, self._port, self._sockets.AF_INET)[0][-1]
        except (OSError, IndexError):
            pass  # the last address that worked is the best guess
        stall_ms = self._clock.ticks_diff(self._clock.ticks_ms(), started_ms)
        self._debt_ends_s = max(self._debt_ends_s, now_s) + stall_ms * _REST_PER_STALL // 1000
