import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from micronilm.table.runs import Rules, runs_in


def runs_of(minutes_w, rules, **options):
    starts_s = 60 * np.arange(len(minutes_w))
    return runs_in(starts_s, starts_s + 60, np.array(minutes_w), rules, **options).tolist()


def test_a_run_counts_once_it_has_used_enough_and_lasts_until_it_last_drew():
    blip, run = [600] * 2, [1200] * 10 + [3] * 5 + [600] * 5
    assert runs_of([0, *blip, *[0] * 7, *run, 0], Rules(25, 100, 300)) == [[600, 1800, 250, 900]]


@given(st.lists(st.sampled_from([0, 0, 10, 120, 900]), max_size=60), st.integers(0, 40), st.integers(0, 4))
def test_runs_are_the_groups_of_minutes_that_no_long_pause_parts(minutes_w, least_wh, pause):
    on = np.flatnonzero(np.array(minutes_w) >= 25)
    groups = np.split(on, np.flatnonzero(np.diff(on) > pause + 1) + 1) if len(on) else []
    expected = [[60 * group[0], 60 * group[-1] + 60, sum(minutes_w[at] for at in group) // 60] for group in groups]
    found = runs_of(minutes_w, Rules(25, least_wh, 60 * pause))
    assert [run[:3] for run in found] == [run for run in expected if run[2] >= least_wh]


def test_machine_code_finds_the_same_runs():
    minutes_w, rules = np.random.default_rng(0).choice([0, 0, 0, 200, 2000], 2000), Rules(25, 50, 120)
    assert runs_of(minutes_w, rules, native=True) == runs_of(minutes_w, rules) != []
