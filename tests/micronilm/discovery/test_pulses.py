import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import micronilm
from micronilm.discovery import batch, labels
from nilmcore.discovery import finds
from pulse_trains import FRIDGE, KETTLE, mains, table
from tools.discovery_accuracy import random_levels

discover = partial(micronilm.discover, method="pulses")


@pytest.fixture(scope="module")
def home():
    return micronilm.simulate_home(days=10, period_s=10)


def written_map(region):
    """For a bare mains like no home's, where the question is whether the run is found."""
    return Path(labels.__file__).with_name(f"{region}.toml")


def named(discovery, suggestion):
    return discovery.table[[find.label for find in discovery.finds if find.suggestion == suggestion]].sum(axis=1)


def test_a_simulated_home_is_recognised(home):
    discovery = discover(home)
    for name, most_error in ("fridge", 0.6), ("kettle", 0.1):
        assert (named(discovery, name) - home[name]).abs().sum() < most_error * home[name].sum()


def test_a_short_table_gets_the_answer_that_the_compiled_learner_gives(monkeypatch):
    days = micronilm.simulate_home(3, 10)[["time", "mains"]].drop(range(9000, 9500))
    answers = []
    for most in 0, float("inf"):
        monkeypatch.setattr(batch, "_MOST_INTERPRETED_READINGS", most)
        answers.append(micronilm.discover(days, online=True))
    assert answers[0].finds and answers[0].table.equals(answers[1].table)


def test_hindsight_relabels_the_first_pulses_and_online_does_not():
    kettles = table(mains(*KETTLE * 5))
    assert discover(kettles).table["kettle_1"].sum() == 5 * 18 * 2400
    assert discover(kettles, online=True).table["kettle_1"].sum() == 3 * 18 * 2400


def test_online_answers_do_not_depend_on_later_days(home):
    whole, half = (discover(rows, online=True) for rows in (home, home[: len(home) // 2]))
    settled = len(half.table) - 8640
    later_labels = {find.identity: find.label for find in whole.finds}
    for find in half.finds:
        assert half.table[find.label][:settled].equals(whole.table[later_labels[find.identity]][:settled])


@pytest.mark.parametrize(
    "kept",
    [
        lambda time: np.random.default_rng(0).random(len(time)) < 0.4,
        lambda time: time // 60 % 7 > 1,
        lambda time: (time > 200_000) | (time % 60 == 0),
        lambda time: (time < 20_000) | (time % 60 == 0),
    ],
    ids=["uneven", "short gaps", "slower at first", "faster at first"],
)
def test_durations_go_by_the_clock_and_not_by_rows(kept):
    rows = table(mains(*FRIDGE * 108))
    rows = rows[kept(rows["time"])]
    discovery = discover(rows)
    (fridge,) = finds.listed(discovery.home.learner)
    assert re.match("120 W for 15 minutes, 3[56] times a day", fridge.description)
    assert discovery.table["other"].sum() < 0.05 * discovery.table["fridge_1"].sum()


def test_a_rise_and_a_fall_with_a_long_gap_between_are_no_pulse():
    charge = table(mains((3600, 0), (6 * 3600, 7000)))
    assert discover(charge.drop(range(900, 930))).finds
    assert not discover(charge.drop(range(900, 1300))).finds


@pytest.mark.slow
@pytest.mark.parametrize("period_s", [1, 8, 60])
@pytest.mark.parametrize("size_w", [15, 60, 300])
def test_noise_never_becomes_an_appliance(period_s, size_w):
    random = np.random.default_rng(period_s + size_w)
    white = random.normal(0, size_w, 100_000)
    wandering = np.abs(np.cumsum(white) % 6000 - 3000)
    smeared = np.convolve(white, 0.9 ** np.arange(50), "same")
    for noise in (
        white,
        wandering,
        smeared,
        random.laplace(0, size_w, len(white)),
        random.uniform(0, size_w, len(white)),
    ):
        assert discover(table(5000 + noise, period_s)).finds == []


def test_loads_that_jump_between_random_levels_make_next_to_no_finds():
    """The first few steps may be alike by chance, before there are enough to judge by."""
    loads = [random_levels(0, mean_s, period_s) for mean_s in (300, 1200, 3600) for period_s in (10, 60)]
    assert sum(len(discover(load).finds) for load in loads) <= 1


def test_appliances_are_still_found_beside_such_a_load():
    load = random_levels(0, 1200, 10)
    levels, seconds = load["mains"], load["time"]
    kettle, car = 2400 * (seconds % 20_000 < 180), 7000 * (np.abs(seconds - 600_000) < 3 * 3600)
    discovery = discover(table(levels + kettle + car), region=written_map("europe"))
    assert sorted(find.suggestion for find in discovery.finds) == ["car_charger", "kettle"]


def test_a_water_heater_is_one_find_however_soon_it_runs_again():
    runs = ((8 * 3600, 0), (3600, 3000), (8 * 3600, 0), (3600, 3000), (600, 0), (3000, 3000))
    assert len(discover(table(mains(*runs * 6))).finds) == 1


@pytest.mark.parametrize(
    ("stages", "region", "suggestion"),
    [
        (((86_400, 0), (5 * 3600, 7000), *((20, 7000 - 25 * step) for step in range(280))), "europe", "car_charger"),
        (((5400, 0), (20, 500), (20, 1000), (20, 1500), (3000, 1800)) * 30, "europe", "heat_pump"),
        (((8 * 3600, 0), (2400, 4500)) * 9, "north_america", "water_heater"),
    ],
    ids=["a charge that tapers", "a soft start", "a water heater"],
)
def test_long_runs_are_found(stages, region, suggestion):
    watts = mains(*stages)
    assert named(discover(table(watts), region=written_map(region)), suggestion).sum() > 0.9 * (watts - 100).sum()
