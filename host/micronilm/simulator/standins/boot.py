"""Puts the stand-ins in place of the hardware, then starts the board's main.py as a chip would."""

import json
import sys

from micronilm.simulator.standins.chip import Bluetooth, Machine, Network
from micronilm.simulator.standins.house import House

if sys.implementation.name != "micropython":
    from typing import Any

_SIGINT = 2


class _Bench:
    """The house and a test load, wired to the ADC model as the board's own settings describe."""

    def __init__(self, house: House, options: "dict[str, Any]") -> None:
        self.house = house
        self.machine = Machine(house, self._channel_of, "/rig/rtc")
        self.machine.cause = options["reset_cause"]
        self.front: Any = None
        self._parts = options["measure"], options["flaws"]
        self._plug = open("/rig/plug", "rb") if options["plug"] else None  # noqa: SIM115 - read every second
        self._load = (-1, 0)
        house.each_second = self._each_second

    def _channel_of(self, pin: int) -> "Any":
        if not self.front:
            from micronilm.simulator.standins.frontend import FrontEnd

            self.front = FrontEnd(self._parts[0], self.house, **self._parts[1])
            self._each_second()
        return self.front.adc(pin)

    def _each_second(self) -> None:
        if self.machine.starved():
            print("The watchdog was not fed.")
            _stop_dead(Machine.STARVED_STATUS)
        plug_w = 0
        if self._plug:
            self._plug.seek(0)
            plug_w = int.from_bytes(self._plug.read(4), "little")
        if self.front and self._load != (self.house.watts, plug_w):
            self._load = self.house.watts, plug_w
            self.front.set_load(self.house.watts, plug_w=plug_w)


class _HeldInterrupts:
    """Ctrl-C waits for a sleep. The unix port raises it even within a collection, which locks the heap for good."""

    def __init__(self, house: House) -> None:
        import ffi

        libc = ffi.open(None)
        self._hold, self._release = libc.func("i", "sighold", "i"), libc.func("i", "sigrelse", "i")
        self._house = house
        house.at_rest = self._admit
        self._hold(_SIGINT)

    def release(self) -> None:
        self._house.at_rest = lambda: None
        self._release(_SIGINT)

    def _admit(self) -> None:
        self._release(_SIGINT)
        self._hold(_SIGINT)


def _runs_the_meter() -> bool:
    """Any other program may never sleep."""
    with open("main.py") as stream:
        return "import meter." in stream.read()


def boot() -> None:
    with open("/rig/options.json") as stream:
        options = json.load(stream)
    feed = open("/rig/rows", "rb")  # noqa: SIM115 - read for as long as the board runs
    feed.seek(16 * options["first_row"])
    house = House(feed, options["speed"], options["endless"])
    house.unix_s, house.rtc_offset_s = options["unix_s"], options["rtc_offset_s"]
    bench = _Bench(house, options)
    modules: dict[str, Any] = sys.modules
    modules.update(time=house, machine=bench.machine, network=Network(), bluetooth=Bluetooth())
    if options["slot"]:
        from micronilm.simulator.standins.shortcuts import take_shortcuts

        take_shortcuts(bench, options)
    if options["run_main"]:
        endless = options["endless"]
        del options
        interrupts = _HeldInterrupts(house) if endless and _runs_the_meter() else None
        try:
            __import__("main")
        except KeyboardInterrupt:
            if endless:
                raise
        except SystemExit as restart:  # left alone, it would lead only to the prompt
            _stop_dead(restart.args[0])
        finally:
            if interrupts:
                interrupts.release()


def _stop_dead(status: int) -> None:
    """Unlike sys.exit, it lets no `except` or `finally` run."""
    import ffi

    ffi.open(None).func("v", "_exit", "i")(status)
