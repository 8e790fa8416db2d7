"""What a day of network trouble costs the simulated meter: `python -m tools.outages`."""

import json
import shutil
import tempfile
from collections import deque
from pathlib import Path
from typing import Any

import pandas as pd

from micronilm.board.layout import BOOT_FILE
from micronilm.board.radios.config import RadioConfig
from micronilm.households.homes import simulate_home
from micronilm.simulator.batch import play
from micronilm.simulator.feeds import Feed
from micronilm.simulator.flash import install

OUTAGES: dict[str, dict[str, object]] = {  # each sets attributes of FakeNetwork
    "none": {},
    "silent broker": {"broker": "silent"},
    "unreachable broker": {"broker": "unreachable"},
    "refusing broker": {"broker": "refusing"},
    "no Wi-Fi": {"wifi_up": False},
    "no DNS": {"dns_up": False},
}

_NETWORK = {"wifi": {"ssid": "home", "ntp": "time.invalid"}, "mqtt": {"host": "broker.invalid"}}
_WIRING = """
import json, time, fake_network
network = fake_network.FakeNetwork(time.sleep_ms)
for name, value in json.loads({!r}).items():
    setattr(network, name, value)
network.install()
"""


def meter_through(outage: str, house: pd.DataFrame) -> tuple[int, dict[str, Any]]:
    """How many readings the whole firmware takes, and the last one. No packet leaves the process."""
    with tempfile.TemporaryDirectory() as folder:
        flash = Path(folder)
        install(flash, settings=RadioConfig.from_toml(_NETWORK).settings({}))
        shutil.copy(Path(__file__).parent / "board" / "fake_network.py", flash)
        boot = flash / BOOT_FILE
        boot.write_text(_WIRING.format(json.dumps(OUTAGES[outage])) + boot.read_text())
        readings = (line for line in play(house, flash, feed=Feed.WATTS) if b'"reading"' in line)
        ((count, last),) = deque(enumerate(readings, 1), maxlen=1)
    return count, json.loads(last)


def main() -> None:
    house = simulate_home(days=1, period_s=1)
    true_wh = house["mains"].sum() / 3600
    for outage in OUTAGES:
        count, last = meter_through(outage, house)
        missed = max(0, 1 - count / len(house))
        print(f"{outage:<20}{missed:.2%} of readings missed, energy {last['wh']['mains'] / true_wh - 1:+z.2%}")


if __name__ == "__main__":
    main()
