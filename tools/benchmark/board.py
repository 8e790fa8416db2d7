"""Instructions that the board's kernels take, counted on their Xtensa and RV32 machine code."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

import micronilm
from micronilm.discovery.labels import blank_learner
from micronilm.models.batch import minutes_of_day
from micronilm.scoring.evaluation import teaching_rows
from nilmcore.model.decoder import Decoder
from tools.benchmark.timing import print_heading, print_row
from tools.datasets import recording
from tools.machine_code import CHIPS, Call, count_instructions, record_calls
from tools.measuring import METERS, window_calls

_READINGS = 30_000
_SAMPLED_STEPS = 100
_SLOWEST_STEPS = 30

_Step = Callable[[int, int], object]  # watts and the minute of the day


def measure(_folder: Path) -> None:
    print_heading("Sampling window, at worst", *(chip.title for chip in CHIPS))
    for name, section in METERS.items():
        print_row(name, *(f"{count_instructions([window_calls(section)], chip)[0]:,}" for chip in CHIPS))
    figures = (f"{chip.title}, {which}" for chip in CHIPS for which in ("mean", "worst"))
    print_heading("Step", *figures, "Kernel calls, most")
    for name, start, readings in _engines():
        sampled, slowest = _recorded(start, readings)
        counts = [count_instructions(sampled + slowest, chip) for chip in CHIPS]
        cells = (f"{figure:,.0f}" for each in counts for figure in (mean(each[: len(sampled)]), max(each)))
        print_row(name, *cells, str(max(map(len, sampled + slowest))))


def _engines() -> Iterator[tuple[str, Callable[[], _Step], list[tuple[int, int]]]]:
    for name, label in (("houses/redd1", "REDD 1, 4 loads"), ("circuits/redd3", "REDD 3, 19 loads")):
        house = micronilm.read_table(recording(name))
        cut = teaching_rows(len(house))
        readings = list(zip(house["mains"].tolist(), minutes_of_day(house["time"].to_numpy()).tolist(), strict=True))
        models = {
            "paper": micronilm.compile(house[:cut], method="paper"),
            "live": micronilm.compile(house[:cut]),
            "30 min delay": micronilm.compile(house[:cut], delay_s=1800),
        }
        for method, model in models.items():
            yield f"{label}, {method}", partial(_decoding, model), readings[cut : cut + _READINGS]
    yield "REDD 3, discovery", lambda: blank_learner(period_s=3).step, readings


def _decoding(model: micronilm.ModelFile) -> _Step:
    return Decoder(model.core).step


def _recorded(start: Callable[[], _Step], readings: Sequence[tuple[int, int]]) -> tuple[list[list[Call]], ...]:
    """The calls of steps drawn at random, and of those that CPython found slowest: qemu is too slow for them all."""
    sampled = np.random.default_rng(0).choice(len(readings), _SAMPLED_STEPS, replace=False).tolist()
    taken_ns = np.minimum(_timed_ns(start(), readings), _timed_ns(start(), readings))  # twice, to drop interruptions
    slowest = np.argsort(taken_ns)[-_SLOWEST_STEPS:].tolist()
    step, wanted, calls = start(), {*sampled, *slowest}, {}
    for row, reading in enumerate(readings):
        if row in wanted:
            calls[row] = record_calls(partial(step, *reading))
        else:
            step(*reading)
    return [calls[row] for row in sampled], [calls[row] for row in slowest]


def _timed_ns(step: _Step, readings: Sequence[tuple[int, int]]) -> list[int]:
    taken_ns = []
    for reading in readings:
        start_ns = time.perf_counter_ns()
        step(*reading)
        taken_ns.append(time.perf_counter_ns() - start_ns)
    return taken_ns
