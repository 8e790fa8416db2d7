import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import micronilm
from micronilm.discovery.labels import blank_learner
from nilmcore.discovery import finds, habits, saved, tape
from nilmcore.tables import zeros
from pulse_trains import FRIDGE, feed, labels

_ELEMENT = ((3000, 0), (1200, 2000))
_COMPRESSOR = ((3000, 0), (60, 700), (60, 1400), (1080, 2000))


def habits_after(stages, period_s=10):
    learner = blank_learner(period_s=period_s)
    feed(learner, *stages * 8)
    return np.array(learner.memory.habits[: habits.HABITS]) >> 8


@given(
    st.lists(st.integers(0, 65_535), min_size=1, max_size=20),
    st.integers(1, 40),
    st.integers(-5, 300),
    st.integers(0, 60),
)
def test_the_tape_gives_the_minutes_that_it_still_has(levels_w, repeats, later, span):
    table = zeros("H", tape.TAPE_FIELDS)
    for watts in levels_w * repeats:
        tape.record_minute(table, watts)
    newest_first = (levels_w * repeats)[::-1][:256]
    first, last = np.clip([later, later + span], 0, len(newest_first) - 1)
    changes_w = np.diff(newest_first[first : last + 1]).tolist()
    places = tape.place_of(table, later + span), tape.place_of(table, later)
    assert [table[place] for place in places] == [newest_first[last], newest_first[first]]
    assert tape.unrest_between(table, later + span, later) == sum(map(tape.loudness, changes_w)) // max(1, last - first)
    assert tape.changes_over(table, *places, 500) == sum(abs(change_w) > 500 for change_w in changes_w)


def test_a_ramp_is_told_from_a_switch():
    element, compressor = habits_after(_ELEMENT, 60), habits_after(_COMPRESSOR, 60)
    assert compressor[habits._RISE_SHARPNESS] < 0.8 * element[habits._RISE_SHARPNESS]
    assert compressor[habits._FALL_SHARPNESS] == pytest.approx(element[habits._FALL_SHARPNESS], abs=5)


def test_habits_hardly_depend_on_how_fast_the_readings_are():
    stages = ((3030, 0), (300, 90), (930, 2090), (1200, 90), (1800, 0))
    assert habits_after(stages, 2) == pytest.approx(habits_after(stages, 30), abs=8)


def test_a_new_find_inherits_no_habits():
    learner = blank_learner(period_s=10)
    feed(learner, *FRIDGE * 9)
    assert learner.memory.habits[habits.NOTED]
    finds.forget(learner, 1)
    assert not any(learner.memory.habits)


def test_finds_that_were_saved_without_habits_still_get_suggestions():
    learner = micronilm.discover(micronilm.simulate_home(days=7, period_s=60), online=True).home.learner
    older = saved.load({tag: table for tag, table in saved.sections(learner).items() if tag != b"HABT"})
    assert {"fridge", "kettle"} <= {label.rpartition("_")[0] for label in set(labels(older)) & set(labels(learner))}
