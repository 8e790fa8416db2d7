"""What `serve` costs with a year at 1 Hz stored: `python -m tools.service.year`. It reads Linux's /proc."""

import shutil
import sys
import tempfile
import time
from array import array
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import paho.mqtt.client as paho
import pandas as pd
from paho.mqtt.enums import CallbackAPIVersion

import micronilm
from micronilm.service.history import MAINS, History
from micronilm.service.state import HISTORY, State
from micronilm.table.frames import appliance_names
from micronilm.table.units import HOUR_S
from tools.screenshot import chromium
from tools.service.process import Served, cpu_s, free_port, start_mosquitto, through_broker

_HOURS = 365 * 24
_PLUG_HOURS = 14 * 24
_METERED_S = 90


def _store(state: Path, home: pd.DataFrame, series: str, hours: range) -> None:
    """The simulated weeks, over and over."""
    history, watts = History(state / HISTORY), home[series].to_numpy(np.uint16).reshape(-1, HOUR_S)
    for hour in hours:
        history.add_hour(series, hour, array("H", watts[hour % len(watts)].tobytes()))
        if hour % 1000 == 0:
            history.save()
    history.save()


def _peak_mb(pid: int) -> float:
    with suppress(OSError, IndexError):  # a job that has just ended
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    return 0


def _watch_job(served: Served, what: str, is_done: Callable[[dict[str, Any]], object]) -> None:
    pid, peaks_mb = served.process.pid, [0.0]
    began_s = cpu_s(pid, of_jobs=True)

    def watch(now: dict[str, Any]) -> object:
        peaks_mb.extend(_peak_mb(int(job)) for job in Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return is_done(now)

    served.until(watch, 1800)
    print(f"{what}: {cpu_s(pid, of_jobs=True) - began_s:.0f} CPU-seconds, {max(peaks_mb):.0f} MB", flush=True)


def _time_page(served: Served) -> None:
    with chromium(shutil.which("chromium") or sys.exit("install Chromium to time the page")) as browser:
        tab = browser.new_page(viewport={"width": 390, "height": 800})
        tab.goto(served.link)  # so that neither the browser's own start nor logging in is counted
        tab.wait_for_url(served.url)
        tab.goto(served.url + "login")
        devtools = browser.new_browser_cdp_session()

        def spent_s() -> float:
            processes = devtools.send("SystemInfo.getProcessInfo")["processInfo"]
            return float(sum(process["cpuTime"] for process in processes)) + cpu_s(served.process.pid)

        began_s, before_s = time.monotonic(), spent_s()
        tab.goto(served.url, wait_until="commit")
        tab.frame_locator("#report").locator("body.drawn").wait_for()
        print(f"The page, with the report: {time.monotonic() - began_s:.1f} s, {spent_s() - before_s:.1f} CPU-seconds")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        port, meter = free_port(), paho.Client(CallbackAPIVersion.VERSION2)
        stack.callback(start_mosquitto(Path(folder), port).kill)
        served = Served(Path(folder), through_broker(port))
        home, end = micronilm.simulate_home(28, 1), int(time.time()) // HOUR_S
        State(served.state).folder.close()
        _store(served.state, home, MAINS, range(end - _HOURS, end))
        print(f"The history: {(served.state / HISTORY).stat().st_size / 1e6:.0f} MB")
        with served:
            _watch_job(served, "A compile", lambda now: now["mode"] == "model")
            _watch_job(served, "The report", lambda now: now["report"])
        began_s = time.monotonic()
        with served:
            served.until(lambda now: now["mode"] == "model")
            pid = served.process.pid
            print(f"A start: {time.monotonic() - began_s:.1f} s, {cpu_s(pid):.1f} CPU-seconds")
            meter.connect("127.0.0.1", port)
            before_s = cpu_s(pid)
            for watts in home[MAINS][18 * HOUR_S :][:_METERED_S]:
                meter.publish("meter", int(watts))
                time.sleep(1)
            print(f"Metering: {(cpu_s(pid) - before_s) / _METERED_S:.2%} of a core, {_peak_mb(pid):.0f} MB")
            assert served.until()["mains_wh"]
            _time_page(served)
        for turn, plug in enumerate(appliance_names(home)):  # one plug, moved about, brings in the most hours
            last = end - (turn + 2) * _PLUG_HOURS
            _store(served.state, home, plug, range(last - _PLUG_HOURS, last))
        with served:
            served.until()
            served.say("declare", kind="fridge", has=True)
            _watch_job(served, "The largest compile", lambda now: not now["must_learn"])
            print(served.log.splitlines()[-1])


if __name__ == "__main__":
    main()
