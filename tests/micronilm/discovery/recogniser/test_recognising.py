import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import micronilm
from micronilm.discovery.recogniser.features import MEAN
from micronilm.discovery.recogniser.minutes import minutes_of
from micronilm.discovery.recogniser.weights import SHIPPED, chosen_weights
from micronilm.home.kinds import KINDS, SLOWEST_PERIOD_S
from micronilm.households import car
from micronilm.households.dice import Dice
from micronilm.households.household import Household
from micronilm.households.place import Region
from micronilm.scoring.measures import misassigned
from pulse_trains import table
from tools.discovery_accuracy import judged, random_levels, score

USUAL = ["fridge", "kettle", "dishwasher", "washing_machine"]


def with_a(appliance, seed, days=6, period_s=60):
    home = micronilm.simulate_home(days, period_s)
    watts = appliance(Household(Dice(seed), Dice(seed), Region.BRITAIN, days, period_s, {}, travels=False))
    return home.assign(mains=(home["mains"] + watts).round(), added=watts)


@pytest.mark.parametrize("period_s", [1, 8, 60, 120])
def test_a_simulated_home_is_named_with_one_column_for_each_kind(period_s):
    home = micronilm.simulate_home(4, period_s)
    result = micronilm.discover(home[["time", "mains"]]).table
    assert misassigned(result[USUAL].to_numpy(), home[USUAL].to_numpy()) < 0.22
    assert not {"car_charger", "heat_pump", "shower", "water_heater"} & set(result)


def test_edges_are_as_sharp_as_the_rows():
    home = micronilm.simulate_home(4, 4)
    assert misassigned(micronilm.discover(home).table["kettle"].to_numpy(), home["kettle"].to_numpy()) < 0.1


def test_minute_readings_that_are_repeated_every_ten_seconds_give_the_same_washes():
    slow = micronilm.simulate_home(4, 60)[["time", "mains"]]
    fine = slow.loc[slow.index.repeat(6)].assign(time=slow["time"][0] + 10 * np.arange(6 * len(slow)))
    slow_w, fine_w = (micronilm.discover(rows).table[USUAL].to_numpy() for rows in (slow, fine))
    assert misassigned(fine_w[::6], slow_w) < 0.025


def test_sub_meters_are_never_read():
    home = micronilm.simulate_home(3, 60)
    assert micronilm.discover(home).table.equals(micronilm.discover(home[["time", "mains"]]).table)


def test_under_two_days_gives_pulses():
    home = micronilm.simulate_home(2, 60)
    assert "fridge" in micronilm.discover(home).table
    assert micronilm.discover(home[:2000]).table.equals(micronilm.discover(home[:2000], method="pulses").table)


@pytest.mark.parametrize("period_s", [60, 900])
def test_a_car_is_named_even_by_a_slow_meter(period_s):
    home = with_a(car.car_charger, 0, days=10, period_s=period_s)
    found = micronilm.discover(home)
    assert found.table["car_charger"].sum() == approx(home["added"].sum(), rel=0.15)
    assert all(period_s <= SLOWEST_PERIOD_S.get(find.kind, period_s) for find in found.finds)


def test_a_heat_pump_that_never_stops_is_not_always_on():
    def in_season(_):
        days = np.arange(8 * 1440) / 1440
        return (1100 + 500 * np.sin(2 * np.pi * days)) * (days > 2)

    home = with_a(in_season, 0, days=8)
    result = micronilm.discover(home).table
    assert result["always_on"].mean() < 200 and result["heat_pump"].sum() > 0.7 * home["added"].sum()


def noises():
    random = np.random.default_rng(0)
    for size_w in 15, 300:
        white = random.normal(0, size_w, 6000)
        yield from (table(5000 + watts, 60) for watts in (white, np.abs(np.cumsum(white) % 6000 - 3000)))
    for mean_s in 300, 3600:
        yield from (random_levels(0, mean_s, 60, off_between=off)[:9000] for off in (False, True))
    yield from (random_levels(102, 300, 60), random_levels(102, 1200, 60, off_between=True))  # a fridge, a tank
    yield from (table(np.full(4000, watts), 60) for watts in (0, 300))


@pytest.mark.parametrize("load", list(noises()))
def test_noise_and_random_levels_give_no_named_appliance(load):
    assert [find.label for find in micronilm.discover(load).finds if find.confidence] == []


@given(st.integers(0, 1000), st.sampled_from([1, 7, 60, 300]), st.integers(1, 400))
def test_minutes_keep_the_energy_however_the_rows_are_cut(seed, period_s, piece_rows):
    rows = table(np.random.default_rng(seed).integers(0, 5000, 1200), period_s)
    rows.loc[600:, "time"] += 86_400 * 365
    whole = minutes_of([rows])
    cut = minutes_of(rows[first : first + piece_rows + 40] for first in range(0, 1200, piece_rows + 40))
    assert np.array_equal(cut.starts_s, whole.starts_s) and cut.summary == approx(whole.summary, abs=0.1)
    assert whole.summary[MEAN].sum() * 60 == approx(rows["mains"].sum() * period_s, rel=0.02)


def test_the_weights_stay_small_and_know_every_kind():
    assert SHIPPED.stat().st_size < 8_000_000 and set(chosen_weights().kinds) > set(KINDS)


@pytest.mark.parametrize("name", ["houses/redd1", "houses/redd3"])  # which the weights have never seen
@pytest.mark.slow
def test_a_real_home_is_named_and_its_lights_are_still_found(shared_data, name):
    house = pd.read_csv(shared_data / f"{name}.csv.gz")
    found = micronilm.discover(house[["time", "mains"]])
    kinds = judged(name, house, found.table, {})
    assert kinds["right"]["fridge"] > 0.6 * kinds["true"]["fridge"] and kinds["given"]["car_charger"] == 0
    assert score(house, found.table) < 0.3
