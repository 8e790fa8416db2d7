"""Simulated homes that are heated electrically, read slowly, or lie under panels."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import micronilm
from micronilm.discovery.recogniser.sky import sky_of
from micronilm.errors import MicronilmError
from micronilm.households.dice import Dice
from micronilm.households.panels import sunshine
from micronilm.households.place import Place
from micronilm.scoring.measures import misassigned
from micronilm.table.flows import solar_is_estimated

USUAL = ["fridge", "kettle", "dishwasher", "washing_machine"]
SPRING = Place(latitude_degrees=50, first_day=110, mean_c=10, seasonal_c=8, daily_c=4)


def slowed(home, period_s):
    return home.drop(columns="time").groupby(home["time"] // period_s * period_s).mean().round().reset_index()


def roofed(days, period_s=60, seed=0):
    home = micronilm.simulate_home(days, period_s)
    solar_w = (4000 * sunshine(Dice(seed), SPRING, len(home), period_s)).round()
    return home.assign(solar=solar_w, grid=home["mains"] - solar_w)


def stored_heat(days):
    """Three heaters that all finish at six in the morning, and start the earlier the colder it is."""
    hours, cold = np.arange(days * 1440) / 60, 3 + Dice(1).wander(days, 4).repeat(1440).clip(-2, 2)
    return sum(
        watts * ((hours % 24 > 6 - share * cold) & (hours % 24 < 6))
        for watts, share in ((3000, 1.2), (2400, 1), (4000, 0.7))
    )


@pytest.mark.parametrize("period_s", [60, 900, 3600])
def test_storage_heaters_are_no_car(period_s):
    home = micronilm.simulate_home(14, 60).assign(heater=stored_heat(14))
    home = slowed(home.assign(mains=home["mains"] + home["heater"]), period_s)
    result = micronilm.discover(home[["time", "mains"]]).table
    assert "car_charger" not in result and misassigned(result["heater"].to_numpy(), home["heater"].to_numpy()) < 0.15
    assert (result.iloc[:, 2:].sum(axis=1) == home["mains"]).all()


def test_a_large_load_that_is_none_of_our_kinds_is_one_unknown_column():
    home = micronilm.simulate_home(14, 60).assign(heater=stored_heat(14))
    home = slowed(home.assign(mains=home["mains"] + home["heater"]), 1800)
    found = micronilm.discover(home[["time", "mains"]], lacks=["heater", "car_charger", "water_heater", "heat_pump"])
    [unknown] = [find.label for find in found.finds if find.label.startswith("unknown")]
    assert found.table[unknown].sum() == approx(home["heater"].sum(), rel=0.25)


@pytest.mark.parametrize("period_s", [1800, 3600])
def test_half_hours_show_a_base_load_and_no_small_appliance(period_s):
    home = slowed(micronilm.simulate_home(14, 60), period_s)
    found = micronilm.discover(home[["time", "mains"]])
    assert [find.label for find in found.finds if find.confidence] == []
    assert found.table["always_on"].mean() == approx(home["mains"].quantile(0.02), rel=0.25)


@pytest.mark.parametrize("period_s", [10, 60, 900, 3600])
def test_panels_are_estimated_from_the_grid_alone(period_s):
    home = roofed(4, 10) if period_s == 10 else slowed(roofed(12), period_s)
    result = micronilm.discover(home[["time", "grid"]]).table
    assert solar_is_estimated(result) and misassigned(result["solar"].to_numpy(), home["solar"].to_numpy()) < 0.07
    assert (result["grid"] == home["grid"]).all() and (result["mains"] == result["grid"] + result["solar"]).all()
    assert (result.drop(columns=["time", "mains", "grid", "solar"]).sum(axis=1) == result["mains"]).all()
    assert result["solar"][home["time"] % 86_400 < 7200].max() == 0


@pytest.mark.parametrize("sensor_minutes", [0, 5])
def test_appliances_are_named_through_clouds_with_no_solar_sensor_or_a_slow_one(sensor_minutes):
    home = roofed(6)
    given = home[["time", "grid"]]
    if sensor_minutes:
        given = given.assign(solar=home["solar"][::sensor_minutes].reindex(home.index).ffill())
    result = micronilm.discover(given).table
    assert misassigned(result[USUAL].to_numpy(), home[USUAL].to_numpy()) < 0.25
    assert not {"car_charger", "heat_pump", "heater", "water_heater"} & set(result)


def test_an_import_that_is_cut_off_keeps_the_fridge_and_the_base_load_at_night():
    home = roofed(6)
    result = micronilm.discover(home[["time"]].assign(mains=home["grid"].clip(lower=0))).table
    night, plain = home["solar"] == 0, micronilm.discover(home[["time", "mains"]]).table
    assert result["always_on"][night].mean() == approx(plain["always_on"][night].mean(), rel=0.2)
    assert misassigned(result["fridge"][night].to_numpy(), home["fridge"][night].to_numpy()) < 0.2
    assert "solar" not in result


@pytest.mark.slow
def test_a_model_is_compiled_from_the_grid_and_run_on_it():
    home = roofed(8)
    teaching, later = home[: 5 * 1440], home[5 * 1440 :]
    result = micronilm.run(micronilm.compile(teaching[["time", "grid"]]), later[["time", "grid"]])
    assert solar_is_estimated(result) and result["solar"].sum() == approx(later["solar"].sum(), rel=0.08)
    assert result["fridge"].sum() == approx(later["fridge"].sum(), rel=0.35)


def test_no_panels_are_imagined():
    home = micronilm.simulate_home(4, 60)
    assert "solar" not in micronilm.discover(home[["time"]].assign(grid=home["mains"])).table
    assert not sky_of(home["time"].to_numpy(), stored_heat(4)).hides_panels  # a meter for the heating alone


def test_an_export_that_the_sun_cannot_explain_is_refused():
    home = micronilm.simulate_home(4, 60)
    turbine_w = (600 * Dice(0).wander(len(home), 60)).clip(0)
    with pytest.raises(MicronilmError, match="exports at all hours"):
        micronilm.discover(home[["time"]].assign(grid=home["mains"] - turbine_w))
    with pytest.raises(MicronilmError, match="two days"):
        micronilm.discover(roofed(1)[["time", "grid"]])


def test_hourly_rows_before_the_fine_ones_keep_their_heating():
    home = micronilm.simulate_home(14, 60).assign(heater=stored_heat(14))
    home = home.assign(mains=home["mains"] + home["heater"])
    home = pd.concat([slowed(home[: 10 * 1440], 3600), home[10 * 1440 :]], ignore_index=True)
    result = micronilm.discover(home[["time", "mains"]]).table
    assert result["fridge"][:230].sum() == 0 < result["fridge"].sum()
    assert result["heater"][:240].sum() == approx(home["heater"][:240].sum(), rel=0.2)
