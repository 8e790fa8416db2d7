import json
import math
from array import array
from pathlib import Path
from zlib import crc32

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import discover_readings
import micronilm
from micronilm.discovery.labels import blank_learner
from nilmcore.discovery import finds, saved
from nilmcore.discovery.learner import Learner
from nilmcore.discovery.scales import CLOCK_MASK, log2
from nilmcore.discovery.slots import CLOCK
from pulse_trains import FRIDGE, KETTLE, feed, labels, mains

_PERIOD_S = 6


@given(st.integers(1, 2**30 - 1))
def test_log2_is_within_four_256ths_of_an_octave(value):
    assert abs(log2(value) - 256 * math.log2(value)) < 4


def test_the_tables_fit_in_16_kb():
    learner = blank_learner()
    observer = learner.observer
    owned = [*observer.memory, *observer.recent, *observer, *vars(learner).values()]
    tables = {id(table): table for table in owned if isinstance(table, array)}
    assert 8_000 < sum(len(table) * table.itemsize for table in tables.values()) <= 16_000


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Two days of a house with a gap, then the largest readings that there are."""
    house = micronilm.simulate_home(days=2, period_s=_PERIOD_S)
    extreme = mains(*((600, 0), (3000, 65_435)) * 3, (600, 0), (9000, 65_435), period_s=_PERIOD_S)
    watts = np.concatenate([house["mains"], extreme])
    gaps = np.arange(len(watts)) == 12_000
    folder = tmp_path_factory.mktemp("readings")
    (folder / "readings.bin").write_bytes(array("H", np.column_stack([watts, gaps]).ravel()))
    times_s = _PERIOD_S * np.arange(len(watts)) + 86_400 * gaps.cumsum()
    table = house.reindex(range(len(watts)))[["time", "mains"]].assign(time=times_s, mains=watts)
    return folder, table, discover_readings.learn(folder / "readings.bin", _PERIOD_S)


@pytest.mark.parametrize("mode", ["viper", "bytecode", "webassembly"])
def test_micropython_agrees_bit_for_bit_and_allocates_nothing(recording, run_micropython, mode):
    folder, _, expected = recording
    script = Path(discover_readings.__file__).read_text()
    assert len(expected["booked"]) >= 4
    assert json.loads(run_micropython(script, "readings.bin", _PERIOD_S, mode=mode, cwd=folder)) == expected


def test_the_host_learns_the_same_and_online_gives_what_was_booked(recording):
    _, table, expected = recording
    discovery = micronilm.discover(table, online=True, timezone="UTC")
    learned = saved.sections(discovery.home.learner)
    for tag in "DISC", "SIGN", "FIND", "LOWS", "HABT":
        assert crc32(learned[tag.encode()]) == expected["tables"][tag]
    painted = {str(find.identity): discovery.table[find.label].sum() for find in discovery.finds}
    # A result is cut to the mains row by row, which a board cannot do. That shows most in long runs of lamps.
    assert painted == pytest.approx(expected["booked"], rel=0.1)
    assert [painted[find] for find in "12"] == pytest.approx([expected["booked"][find] for find in "12"], rel=0.03)


@given(
    st.lists(st.tuples(st.integers(1, 90), st.sampled_from([0, 90, 210, 330, 2100, 2220, 7000, 65535])), max_size=40)
)
def test_every_watt_is_handed_over_once(stages):
    learner = Learner(60, "real")
    owed = 0
    for readings, watts in stages * 3:
        for _ in range(readings % 30 + 1):
            learner.step(watts)
            owed += watts - learner.always_on - sum(learner.booked) - learner.booked_other
            assert owed == learner.held >= 0 and learner.booked_other >= 0
            assert sum(learner.watts) + learner.always_on <= watts
    while learner.drain():
        owed -= sum(learner.booked)
    assert learner.restart() == owed
    saved.load(saved.sections(learner))


def test_a_pulse_is_booked_whole_and_shown_live():
    learner = blank_learner(period_s=1)
    feed(learner, *KETTLE * 3)
    assert feed(learner, *KETTLE) == {"kettle_1": 120}
    for _ in range(60):
        learner.step(2500)
    assert learner.watts[0] == 2400 and learner.always_on == 100


def test_nothing_is_shown_until_it_has_come_three_times():
    learner = blank_learner(period_s=10)
    feed(learner, *KETTLE * 2)
    assert labels(learner) == [] and learner.revision == 0
    feed(learner, *KETTLE)
    assert labels(learner) == ["kettle_1"] and learner.revision == 1


def test_overlapping_pulses_and_a_shared_fall_are_told_apart():
    learner = blank_learner(period_s=10)
    feed(learner, *FRIDGE * 9, *((7200, 0), (180, 500)) * 8)
    fridge, blender = labels(learner)
    assert feed(learner, (1500, 0), (300, 120), (180, 620), (420, 120)) == {fridge: 30, blender: 25}
    assert feed(learner, (1500, 0), (720, 120), (180, 620)) == {fridge: 30, blender: 25}


def test_a_rise_that_never_falls_becomes_always_on():
    learner = Learner(60, "real")
    for watts in [100] * 60 + [400] * 1600:
        learner.step(watts)
    assert learner.always_on == 400 and learner.held < 100 and labels(learner) == []


def test_the_clock_may_wrap_in_a_pulse():
    learner = blank_learner(period_s=10)
    feed(learner, *KETTLE * 3)
    learner.memory.head[CLOCK] = CLOCK_MASK + 1 - 8 * 729
    assert feed(learner, *KETTLE) == {"kettle_1": 120}


def test_a_crowd_of_appliances_evicts_only_unnamed_finds():
    learner = blank_learner(period_s=60)
    feed(learner, *FRIDGE * 9, *KETTLE * 3)
    finds.name(learner, 1, "fridge")
    for step in range(14):
        for seconds in 300, 2400, 14400:
            feed(learner, *((4 * 3600, 0), (seconds, round(700 * 1.3**step))) * 4)
    assert learner.identities[1] > 32 and labels(learner)[0] == "fridge" and len(labels(learner)) == 32
