"""One life of the soaked board, from power-on to a power cut or a Ctrl-C. tools.soak.board starts it.

The firmware runs from littlefs. What this script observes goes to stderr, since stdout is the serial port.
"""

import gc
import json
import os
import random
import sys

import ffi
import vfs
from fake_network import FakeNetwork
from flash_chip import FlashChip

from micronilm.simulator.standins.chip import Machine
from micronilm.simulator.standins.house import House
from micronilm.simulator.standins.shortcuts import WattsSampler

if sys.implementation.name != "micropython":
    from typing import Any

_HOUR_S = 3600
_FILE_RECORDS, _RECORD_BYTES = 480, 68
_FREE_BLOCKS = 64  # fewer than the history leaves, so that it is the firmware that makes room
_OUTAGES = ("silent", "unreachable", "refusing", "no Wi-Fi", "no DNS")
_exit = ffi.open(None).func("v", "_exit", "i")  # unlike sys.exit, it lets no `finally` run


def tell(**facts: object) -> None:
    sys.stderr.write(json.dumps(facts) + "\n")


class Life:
    def __init__(self, plan: "dict[str, Any]") -> None:
        self.plan = plan
        self.seconds = 0
        self.chip = FlashChip("image", self.lose_power)
        rows = open("rows", "rb")  # noqa: SIM115 - read for as long as the board runs
        rows.seek(16 * plan["first_row"])
        self.house = House(rows)
        self.house.each_second = self.each_second
        self.machine = Machine(self.house, int, "")
        self.network = FakeNetwork(self.stall)
        self.network.on_publish = self.on_publish
        self.published: dict[bytes, int] = {}
        self.adc_facts: dict[str, int] = {}

    def live(self) -> None:
        self.mount()
        if self.plan["deploy"]:
            copy_tree("/rig/release", "")
        self.set_ballast(self.plan["full"])
        if self.plan["old_history"]:
            fill_history()
        modules: dict[str, Any] = sys.modules
        modules["time"] = self.house
        if self.plan["rough_adc"]:
            self.wire_adc()
        else:
            modules["meter.adc.setup"] = WattsSampler(self.house)
        modules["machine"] = self.machine
        self.network.install()
        tell(resumed_ws=resumed_ws())
        try:
            __import__("main")
        except KeyboardInterrupt:
            from meter.history import extent

            tell(lived_s=self.seconds, adc=self.adc_facts, history=extent())

    def wire_adc(self) -> None:
        """Its code needs the firmware, and so is imported only now, from where the rig has been mounted."""
        for name in [name for name in sys.modules if name.startswith("micronilm")]:
            del sys.modules[name]
        sys.path.append("/rig")
        from rough_adc import RoughAdc

        adc = RoughAdc(self.house)
        self.machine, self.adc_facts = Machine(self.house, adc.front.adc, ""), adc.facts

    def mount(self) -> None:
        rig = vfs.VfsPosix(os.getcwd())
        try:
            flash = vfs.VfsLfs2(self.chip)
        except OSError:
            assert self.plan["deploy"], "the file system is lost"
            vfs.VfsLfs2.mkfs(self.chip)
            flash = vfs.VfsLfs2(self.chip)
        vfs.umount("/")
        vfs.mount(flash, "/")
        vfs.mount(rig, "/rig")
        os.chdir("/")
        sys.path[:] = ["", "slot_a"]

    def set_ballast(self, wanted: bool) -> None:
        """A file that takes every free block."""
        if not wanted:
            if "ballast" in os.listdir():
                os.remove("ballast")
            return
        with open("ballast", "ab") as stream:
            try:
                while True:
                    stream.write(bytes(4000))
                    stream.flush()
            except OSError:
                pass

    def each_second(self) -> None:
        self.seconds += 1
        assert not self.machine.starved(), "the watchdog was not fed"
        if self.seconds == self.plan["seconds"]:
            if self.plan["cut_at_write"] is not None:
                self.chip.fatal_write = self.chip.writes + self.plan["cut_at_write"]
            if self.plan["stop"]:
                raise KeyboardInterrupt
        if self.seconds % _HOUR_S == 1 and self.plan["outages"]:
            self.change_network(random.choice(_OUTAGES) if random.random() < 0.4 else "up")
        if self.seconds % (24 * _HOUR_S) == 0:
            gc.collect()
            tell(heap=gc.mem_alloc(), sockets=self.network.open_sockets)  # type: ignore[attr-defined]

    def change_network(self, state: str) -> None:
        network = self.network
        network.wifi_up, network.dns_up = state != "no Wi-Fi", state != "no DNS"
        network.broker = "unreachable" if state.startswith("no ") else state
        if state != "up":
            tell(outage=state)

    def stall(self, ms: int) -> None:
        tell(stalled_s=ms // 1000)
        self.house.sleep_ms(ms)

    def on_publish(self, topic: bytes, payload: bytes) -> None:
        if topic.startswith(b"micronilm/") and payload.startswith(b"{"):
            wh = json.loads(payload).get("energy")
            if wh is not None and wh != self.published.get(topic):
                self.published[topic] = wh
                tell(topic=topic.decode(), wh=wh)

    def lose_power(self) -> None:
        tell(lived_s=self.seconds, cut=True, adc=self.adc_facts)
        _exit(0)


def resumed_ws() -> int:
    """All the energy that the flash has kept, read as the firmware is about to read it."""
    from meter import flash
    from metering.ledger_reader import resume

    ledger, intact = resume(flash)
    assert intact, "the ledger is damaged"
    return 3600 * sum(ledger.saved_wh.values()) + ledger.pending_ws


def fill_history() -> None:
    """As after months: the fewer blocks are free, the faster they wear."""
    from meter.installer import remove

    remove("history")
    os.mkdir("history")
    while os.statvfs("/")[3] > _FREE_BLOCKS:
        with open(f"history/{len(os.listdir('history')):06d}", "wb") as stream:
            for _ in range(_FILE_RECORDS):
                stream.write(bytes(_RECORD_BYTES))


def copy_tree(source: str, target: str) -> None:
    for name in os.listdir(source):
        if os.stat(f"{source}/{name}")[0] & 0x4000:
            if name not in os.listdir(target or "/"):
                os.mkdir(f"{target}/{name}")
            copy_tree(f"{source}/{name}", f"{target}/{name}")
        else:
            with open(f"{source}/{name}", "rb") as original, open(f"{target}/{name}", "wb") as copy:
                copy.write(original.read())


if __name__ == "__main__":
    with open("plan.json") as plan_file:
        life = Life(json.load(plan_file))
    random.seed(life.plan["seed"])
    life.live()
