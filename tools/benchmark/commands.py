"""Every command and API call as a whole process, on a simulated home that nothing was tuned on."""

import shlex
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import micronilm
from meter.history import RECORD_S
from micronilm.households.dice import Dice
from micronilm.households.panels import sunshine
from micronilm.households.place import Place
from micronilm.simulator.port import SimulatedBoard
from micronilm.table.storage import write_table
from micronilm.table.units import DAY_S, HOUR_S
from tools.benchmark.timing import MICRONILM, Cost, print_heading, print_row, time_process
from tools.discovery_accuracy import at_period
from tools.service.process import STDIN, free_port

_SEED = 2027
_PERIOD_S = 6
_SPANS_DAYS = {"3 days": 3, "36 days": 36, "360 days": 360}
_PLACE, _PANELS_W = Place(latitude_degrees=48, first_day=100, mean_c=10, seasonal_c=8, daily_c=4), 3000

_COMMANDS = {
    "convert": "convert export.csv -o table.csv",
    "compile": "compile home.csv -o out.nilm",
    "compile, the mains alone": "compile mains.csv -o out.nilm",
    "compile --delay 30min": "compile home.csv -o out.nilm --delay 30min",
    "compile --method paper": "compile home.csv -o out.nilm --method paper",
    "run": "run trees.nilm mains.csv -o out.csv",
    "run, Parquet": "run trees.nilm mains.parquet -o out.parquet",
    "run, the paper's method": "run paper.nilm mains.csv -o out.csv",
    "evaluate": "evaluate home.csv",
    "evaluate --model": "evaluate home.csv --model trees.nilm",
    "discover": "discover mains.csv -o found.csv --save found.nilm",
    "discover --online": "discover mains.csv -o out.csv --online",
    "discover --method paper": "discover mains.csv -o out.csv --method paper",
    "discover, half hours": "discover half_hours.csv -o out.csv",
    "discover, the grid alone": "discover grid.csv -o sunny.csv",
    "evaluate --result": "evaluate home.csv --result found.csv --json",
    "report": "report found.csv -o out.html --finds found.nilm",
    "report --prices, with panels": "report sunny.csv -o out.html --prices prices.csv --export-price 0.05",
}
_CALLS = {
    "convert()": "convert('export.csv')",
    "compile()": "compile('home.csv')",
    "run()": "run('trees.nilm', 'mains.csv')",
    "confidence()": "confidence('trees.nilm', 'mains.csv')",
    "evaluate(model=)": "evaluate('home.csv', model='trees.nilm')",
    "discover()": "discover('mains.csv')",
    "report()": "report('found.csv', 'out.html')",
    "summarize()": "summarize('found.csv')",
    "bill()": "bill('sunny.csv', prices='prices.csv', export_price=0.05)",
}
# These take no table, or the shortest. `flash` and `calibrate` go at the pace of the chip and of its owner.
_ONCE = (
    "--help",
    "demo",
    "inspect trees.nilm",
    "simulate day.csv --model trees.nilm",
    "simulate day.csv --model trees.nilm --feed watts",
    "simulate day.csv --feed watts",
    "deploy trees.nilm --config meter.toml --port {port}",
    "monitor --seconds 1 --json --port {port}",
    "record --seconds 1 -o recorded.csv --port {port}",
    "record --stored -o stored.csv --port {port}",
    "backup -o backup.zip --port {port}",
    "restore backup.zip --force --port {port}",
    "name fridge Larder --file found.nilm",
    "mark Oven 2026-01-06T18:00 2026-01-06T19:00 --file found.nilm",
    "forget kettle --file found.nilm",
    "undo kettle --file found.nilm",
    "train home.csv -o own.npz --steps 20",
    "serve --config serve.toml --state state < readings.txt",
    "export --state state -o booked.csv",
    "login --state state",
)
_AT_FIRST_USE = ("discover", "compile", "run")
_BOARD_SPEED = 20
_METERED_READINGS = 20_000


def measure(folder: Path) -> None:
    homes = _write_homes(folder)
    jobs = {name: [*MICRONILM, *words.split()] for name, words in _COMMANDS.items()}
    jobs |= {name: [sys.executable, "-c", f"from micronilm import *; {call}"] for name, call in _CALLS.items()}
    print_heading("Job", *_SPANS_DAYS, "360 ÷ 36")
    for name, command in jobs.items():
        time_process(*command, cwd=homes[0])  # fills numba's cache
        costs = [time_process(*command, cwd=home) for home in homes]
        print_row(f"`{name}`", *map(_spelled, costs), f"{costs[-1].seconds / costs[-2].seconds:.1f}")
    _measure_first_use(folder, homes[0])
    _measure_once(folder, homes[0])
    _measure_meter(homes[0])


def _measure_once(folder: Path, home: Path) -> None:
    print_heading("Command", "Time and memory")
    write_table(micronilm.read_table(home / "mains.csv")[: DAY_S // _PERIOD_S], home / "day.csv")
    (home / "meter.toml").write_text("[voltage]")
    (home / "serve.toml").write_text(f"{STDIN}[web]\nport = {free_port()}")
    micronilm.read_table(home / "mains.csv").to_csv(home / "readings.txt", header=False, index=False)
    with SimulatedBoard(folder / "flash", speed=_BOARD_SPEED) as board:
        for words in _ONCE:
            if "--stored" in words:
                time.sleep(2 * RECORD_S / _BOARD_SPEED)  # so that the board has some history
            cost = time_process("sh", "-c", f"exec {shlex.join(MICRONILM)} {words.format(port=board.port)}", cwd=home)
            print_row(f"`{words.removesuffix(' --port {port}')}`", _spelled(cost))


def _measure_first_use(folder: Path, home: Path) -> None:
    print_heading("With numba's cache empty", "Time and memory")
    for name in _AT_FIRST_USE:
        empty_cache = f"NUMBA_CACHE_DIR={folder / name}"
        print_row(
            f"`{name}`", _spelled(time_process("env", empty_cache, *MICRONILM, *_COMMANDS[name].split(), cwd=home))
        )


def _measure_meter(home: Path) -> None:
    rows = micronilm.read_table(home / "mains.csv")[:_METERED_READINGS]
    readings = list(zip(rows["mains"].tolist(), rows["time"].tolist(), strict=True))
    print_heading("`Meter.step`", "µs a reading")
    for title, model in ("With a model", micronilm.ModelFile.load(home / "trees.nilm")), ("Discovering", None):
        meter, start_s = micronilm.Meter(model, period_s=_PERIOD_S), time.perf_counter()
        for reading in readings:
            meter.step(*reading)
        print_row(title, f"{1e6 * (time.perf_counter() - start_s) / len(readings):.0f}")


def _write_homes(folder: Path) -> list[Path]:
    teach = micronilm.simulate_home(14, _PERIOD_S, _SEED + 1)
    models = {method: micronilm.compile(teach, method=method) for method in ("trees", "paper")}
    homes = []
    for days in _SPANS_DAYS.values():
        homes.append(folder / f"{days} days")
        homes[-1].mkdir()
        table = micronilm.simulate_home(days, _PERIOD_S, _SEED)
        write_table(table, homes[-1] / "home.csv")
        for name in "mains.csv", "mains.parquet":
            write_table(table[["time", "mains"]], homes[-1] / name)
        export = table.assign(time=table["time"].astype("datetime64[s]"))
        write_table(export.rename(columns={"time": "timestamp", "mains": "aggregate"}), homes[-1] / "export.csv")
        _write_other_meters(table[["time", "mains"]], homes[-1])
        for method, model in models.items():
            model.save(homes[-1] / f"{method}.nilm")
    return homes


def _write_other_meters(mains: pd.DataFrame, home: Path) -> None:
    write_table(at_period(mains, HOUR_S // 2).round(), home / "half_hours.csv")
    solar_w = _PANELS_W * sunshine(Dice(_SEED), _PLACE, len(mains), _PERIOD_S)
    write_table(mains[["time"]].assign(grid=mains["mains"] - solar_w.round()), home / "grid.csv")
    hours_s = np.arange(mains["time"].min(), mains["time"].max() + HOUR_S, HOUR_S)
    prices = np.random.default_rng(_SEED).uniform(0.05, 0.4, len(hours_s)).round(4)
    pd.DataFrame({"time": hours_s, "price": prices}).to_csv(home / "prices.csv", index=False)


def _spelled(cost: Cost) -> str:
    return f"{cost.seconds:.{1 if cost.seconds >= 1 else 2}f} s, {cost.peak_mb:,.0f} MB"
