"""Kills `serve` at random moments, and checks what is left: `python -m tools.service.kills [--kills 200]`.

It replays a simulated home at full speed, so most of its time goes on metering and saving. Some lives end while they
start, and some just after an appliance is renamed, which begins a compile.
"""

import argparse
import random
import sqlite3
import tempfile
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import micronilm
from metering import ledger_reader
from micronilm.home.file import load_home
from micronilm.live.storage import Folder
from micronilm.service.journal import Journal, Mark
from micronilm.service.state import HISTORY, HOME, JOURNAL
from tools.service.process import Served

_WATTS = (600, 3000)  # in turn, a minute each
_REPLAY_SAVE_S = 3600


@dataclass
class Outcome:
    kills: int = 0
    renames: int = 0
    most_lost_s: float = 0


def learned(folder: Path, days: int = 3) -> Path:
    """A state folder with the model of a simulated home."""
    micronilm.simulate_home(days, 10)[["time", "mains"]].to_csv(folder / "history.csv", index=False)
    with Served(folder, "[source]\nstdin = true", "--history", folder / "history.csv") as served:
        served.until(lambda now: now["mode"] == "model" and now["report"])
    return served.state


def kill_often(served: Served, kills: int, seed: int = 0) -> Outcome:
    """Raises AssertionError if a total falls, more than a save is lost, or the state does not open cleanly."""
    dice, outcome, first_s = random.Random(seed), Outcome(), 1_780_000_000
    for outcome.kills in range(1, kills + 1):
        before_wh, before_ws = stored(served.state)
        published_wh, metered_s = dict(before_wh), 0
        with served:
            feeder = threading.Thread(target=_feed, args=(served, first_s))
            feeder.start()
            if dice.random() < 0.15:
                time.sleep(dice.uniform(0, 1.5))
            else:
                now = served.until(lambda now: now["mains"] is not None)
                assert now["mode"] == "model" and "damaged" not in now["problem"], now
                time.sleep(dice.uniform(0, 0.5))
                now = served.until()
                published_wh = {name: part["wh"] for name, part in now["parts"].items() if part["wh"]}
                metered_s = now["time"] - first_s
                if dice.random() < 0.2:
                    name = dice.choice([name for name in published_wh if now["parts"][name]["editable"]] or [""])
                    if name:
                        served.say("name", appliance=name, name=f"renamed {outcome.kills}")
                        published_wh[f"renamed {outcome.kills}"] = published_wh.pop(name)
                        outcome.renames += 1
                time.sleep(dice.uniform(0, 0.05))
            served.process.kill()
            feeder.join()
        after_wh, after_ws = stored(served.state)
        assert all(after_wh.get(name, 0) >= wh for name, wh in published_wh.items()), (published_wh, after_wh)
        lost_s = metered_s - _seconds_for(after_ws - before_ws)
        outcome.most_lost_s = max(outcome.most_lost_s, lost_s)
        assert lost_s <= _REPLAY_SAVE_S, lost_s
        until_s = (Journal(served.state / JOURNAL).mark() or Mark()).until_s or first_s
        assert _seconds_for(after_ws - before_ws) <= max(until_s - first_s, 0) + 1, "a second replay would double it"
        first_s = max(first_s + metered_s, until_s) + 3600
    return outcome


def _feed(served: Served, first_s: int) -> None:
    with suppress(BrokenPipeError):
        served.write(f"{first_s + second},{_WATTS[second // 60 % 2]}" for second in count())


def _seconds_for(energy_ws: int) -> float:
    """How long the replay takes to use this much."""
    cycles, rest_ws = divmod(energy_ws, 60 * sum(_WATTS))
    low_ws = min(rest_ws, 60 * _WATTS[0])
    return 120 * cycles + low_ws / _WATTS[0] + (rest_ws - low_ws) / _WATTS[1]


def stored(state: Path) -> tuple[dict[str, int], int]:
    """The totals in Wh by their appliances' names, and all the energy in watt-seconds."""
    with closing(sqlite3.connect(state / HISTORY)) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    with closing(Folder(state)) as folder:
        ledger, intact = ledger_reader.resume(folder)
    assert intact
    appliances = load_home(state / HOME).appliances if (state / HOME).exists() else []
    names = {one.account: one.label for one in appliances}
    totals_wh = {names.get(account, account): wh for account, wh in ledger.saved_wh.items()}
    return totals_wh, 3600 * sum(ledger.saved_wh.values()) + ledger.pending_ws


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    with tempfile.TemporaryDirectory() as folder:
        learned(Path(folder))
        outcome = kill_often(Served(Path(folder)), parser.parse_args().kills)
    print(f"{outcome.kills} kills, {outcome.renames} of them just after a rename: the state opened, and no total fell")
    print(f"At most {outcome.most_lost_s:.0f} s of readings were lost; a replay saves after each {_REPLAY_SAVE_S} s")


if __name__ == "__main__":
    main()
