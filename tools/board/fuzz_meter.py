"""Starts the whole meter from each numbered folder, types the file `typed` at it, stops it, and starts it once more.

Usage: fuzz_meter.py RIG CASES, where RIG has the simulator's stand-ins and a house. Any exception is a finding.
"""

import os
import sys

from fake_network import FakeNetwork

sys.path.append(sys.argv[1])

from micronilm.simulator.standins.chip import Bluetooth, Machine  # noqa: E402
from micronilm.simulator.standins.house import House  # noqa: E402


class Triangle:
    """An ADC pin with a 50 Hz wave on it."""

    def __init__(self, house: House) -> None:
        self._house = house

    def read_uv(self) -> int:
        return 800_000 + 100 * abs(self._house.us % 20_000 - 10_000)


def live(typed_path: str) -> None:
    with open(sys.argv[1] + "/rows", "rb") as rows, open(typed_path, "rb") as typed:
        house = House(rows)
        machine = Machine(house, lambda pin: Triangle(house), "rtc")
        sys.modules.update(time=house, machine=machine, bluetooth=Bluetooth())  # type: ignore[call-overload]
        FakeNetwork(house.sleep_ms).install()
        for name in [name for name in sys.modules if name.startswith("meter.")]:  # they hold the last life's hardware
            del sys.modules[name]
        from meter.serial import Serial
        from meter.startup import assemble

        loop = assemble(".")
        loop.serial = Serial(typed, sys.stdout)
        try:
            loop.run(machine.WDT)
        except KeyboardInterrupt:  # the house has ended
            return


for case in range(int(sys.argv[2])):
    os.chdir(str(case))
    print(f'{{"type": "case", "number": {case}}}')
    live("typed")
    live("/dev/null")
    os.chdir("..")
