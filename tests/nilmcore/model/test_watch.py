"""The watch and the always-on load, through the board's engine in each way that it runs."""

import io
from array import array

import numpy as np
import pytest

import micronilm
from metering.model_engine import ModelEngine
from nilmcore.model.decoder import Decoder
from nilmcore.model.watch import CHANGED, DAY_S, DAYS, MOST_WS, SCORE, WATCH_FIELDS, watch_parts
from nilmformats.container import build_container
from support import GOLDEN, need
from tools.machine_code import CHIPS, count_instructions, record_calls

LIMITS = [50 * DAY_S, 20 * DAY_S, 50, 10 * DAY_S, 20, 400 * DAY_S, 40]  # a fridge, a kettle and `other`
USUAL, NO_FRIDGE, NO_KETTLE, AWAY, CAR = (40, 30, 200), (0, 30, 200), (40, 0, 200), (40, 0, 10), (40, 30, 65535)
MAINS_W = np.tile([90, 95, 2200, 65535, 0, 210, 90], 15)

SCRIPT = """
import sys
from metering.model_engine import ModelEngine
from nilmcore.model.decoder import Decoder
from nilmcore.model.loader import Model
from nilmcore.sections import read_sections
from micropython import heap_lock, heap_unlock

engine = ModelEngine(Decoder(Model(read_sections(open("model.nilm", "rb")))))
parts = None
for watts in map(int, sys.argv[1:]):
    heap_lock()
    parts = engine.step(watts, -1)
    heap_unlock()
    print(*parts)
engine.save()
print(engine.problem)
"""


def told_after(days):
    """For each part that has changed, the days since it did."""
    table = array("I", [0] * (1 + 3 * WATCH_FIELDS))
    for *watts, other_w in days:
        assert [watch_parts(table, LIMITS, watts, 2, other_w, 3600) for _ in range(24)] == [0] * 23 + [1]
    return {part: table[DAYS::WATCH_FIELDS][part] for part in range(3) if table[SCORE::WATCH_FIELDS][part] >= CHANGED}


@pytest.mark.parametrize(
    ("days", "told"),
    [
        ([USUAL, NO_FRIDGE] * 9, {}),
        ([USUAL, NO_FRIDGE, NO_FRIDGE, USUAL], {0: 3}),
        ([NO_FRIDGE] * 30 + [USUAL] * 2, {}),
        ([AWAY] * 30, {}),
        ([AWAY] * 5 + [NO_KETTLE] * 5, {1: 5}),
        ([CAR, CAR] + [USUAL] * 12 + [CAR], {}),
        ([CAR, USUAL, USUAL] * 4, {2: 12}),
    ],
)
def test_what_counts_as_a_change(days, told):
    assert told_after(days) == told


@pytest.fixture(scope="module")
def hourly():
    """A released model, made to take hours and to miss every appliance."""
    model = micronilm.ModelFile.load(GOLDEN / "trees_live_v1.nilm")
    limits = array("I", [0, *[MOST_WS, 50] * len(model.core.names), 0, 40])
    return micronilm.ModelFile(
        build_container(model.sections | {b"HEAD": array("H", [1, 0, 3600, 0]), b"WTCH": limits})
    )


@pytest.mark.parametrize("mode", ["viper", "bytecode", "webassembly"])
def test_every_mode_gives_the_same_parts_and_problem(hourly, mode, run_micropython, tmp_path):
    hourly.save(tmp_path / "model.nilm")
    *lines, problem = run_micropython(SCRIPT, *MAINS_W, mode=mode, cwd=tmp_path).splitlines()
    engine = ModelEngine(Decoder(hourly.core))
    parts = [list(engine.step(watts, -1)) for watts in MAINS_W.tolist()]
    engine.save()
    assert np.loadtxt(io.StringIO("\n".join(lines)), int).tolist() == parts
    assert problem == engine.problem and "for 4 days" in problem and len(problem) < 255


@pytest.mark.parametrize("chip", CHIPS, ids=lambda chip: chip.title)
def test_the_chips_machine_code_agrees_at_the_end_of_a_day(hourly, chip):
    need(chip.qemu[0])
    engine = ModelEngine(Decoder(hourly.core))
    for watts in MAINS_W[:47].tolist():
        engine.step(watts, -1)
    calls = record_calls(lambda: engine.step(65535, -1))
    assert engine._day_ended and calls
    assert count_instructions([calls], chip)[0] < 250_000
