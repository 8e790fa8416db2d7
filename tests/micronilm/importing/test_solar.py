"""Solar power and its export are no appliances, and a meter that sees them is not the whole house."""

import logging

import numpy as np
import pandas as pd
import pytest

from micronilm import MicronilmError, read_table
from micronilm.importing.loading import as_table

TIMES_S = 1718409600 + 300 * np.arange(3 * 288)
HOURS = TIMES_S % 86400 / 3600
SUN_W = np.rint(3000 * np.sin((HOURS - 6) * np.pi / 13).clip(min=0) * (HOURS > 6))
HOUSE_W = 300.0 + 200 * (np.arange(len(TIMES_S)) // 5 % 2)
IMPORT_W, EXPORT_W = (HOUSE_W - SUN_W).clip(min=0), (SUN_W - HOUSE_W).clip(min=0)
NAMES = ["grid_return", "power_produced", "solaredge_ac_power", "pv1", "roof"]


def wide(**columns):
    return pd.DataFrame({"time": TIMES_S, **columns}).to_csv(index=False)


def history(**entities):
    stamps = pd.to_datetime(TIMES_S + 1, unit="s").strftime("%Y-%m-%dT%H:%M:%SZ")
    rows = (
        f"sensor.{name},{value},{at}" for name in entities for value, at in zip(entities[name], stamps, strict=True)
    )
    return ["entity_id,state,last_changed", *rows]


@pytest.mark.parametrize("name", NAMES[1:])
def test_an_export_with_such_a_series_asks_for_the_generation(converted, name):
    lines = history(grid_power=IMPORT_W, **{name: EXPORT_W})
    with pytest.raises(MicronilmError, match=f"sensor.{name}.*--generation|--generation.*sensor.{name}"):
        converted(lines)
    assert list(converted(lines, import_only=True)) == ["time", "mains"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("mains_w", "sign"), [(IMPORT_W, 1), (HOUSE_W, 1), (HOUSE_W, -1)])
def test_a_table_loses_such_a_column(saved, name, mains_w, sign):
    assert list(read_table(saved(wide(mains=mains_w, **{name: sign * SUN_W})))) == ["time", "mains"]


@pytest.mark.parametrize("name", NAMES)
def test_so_does_a_callers_frame(name):
    assert list(as_table(pd.DataFrame({"time": TIMES_S, "mains": HOUSE_W, name: SUN_W}))) == ["time", "mains"]


def test_appliances_that_run_by_day_or_have_sunny_names_stay(saved):
    car_on_another_phase = 3000 * ((HOURS > 8) & (HOURS < 17))
    columns = {"solar_pump": SUN_W / 20, "inverter_fridge": HOUSE_W / 4, "car": car_on_another_phase}
    assert list(read_table(saved(wide(mains=HOUSE_W, **columns))))[2:] == list(columns)
    assert "pv" in read_table(saved(wide(mains=HOUSE_W, pv=HOUSE_W / 2, other=HOUSE_W / 2)))


def test_a_mains_that_vanishes_each_midday_is_remarked_on(saved, caplog):
    caplog.set_level(logging.INFO, "micronilm")
    power_cut_w = HOUSE_W * ((TIMES_S - TIMES_S[0]) // 21600 != 5)
    read_table(saved(wide(mains=power_cut_w)))
    assert "solar" not in caplog.text
    read_table(saved(wide(mains=IMPORT_W)))
    assert "solar" in caplog.text


@pytest.mark.parametrize("with_meter", [False, True])
@pytest.mark.parametrize("flags", [{}, {"generation": "Produced"}])
def test_generation_is_not_added_to_what_is_the_whole_house_already(converted, caplog, with_meter, flags):
    meter = {"Exported to Grid W": EXPORT_W, "Imported from Grid W": IMPORT_W} if with_meter else {}
    table = converted(wide(**{"Produced W": SUN_W, "Consumed W": HOUSE_W}, **meter), **flags)
    assert table.to_csv(index=False) == wide(mains=HOUSE_W, grid=HOUSE_W - SUN_W, solar=SUN_W + 0)
    assert "--generation" not in caplog.text


def test_a_meter_that_calls_its_import_consumption_gets_the_generation(converted):
    lines = wide(**{"Consumption W": IMPORT_W, "Export W": EXPORT_W, "Solar W": SUN_W})
    assert list(converted(lines, generation="Solar")["mains"]) == list(HOUSE_W)


@pytest.mark.parametrize(("daily", "start_kwh"), [(True, 0), (False, 5000), (False, -700)])
def test_a_net_counter_keeps_its_import(converted, kwh, daily, start_kwh):
    net_w = HOUSE_W - SUN_W * np.random.default_rng(0).uniform(0, 1, len(SUN_W))
    steps_kwh = pd.Series(np.append(0, net_w[:-1] / 12000))
    counts = steps_kwh.groupby((TIMES_S - 1) // 86400).cumsum() if daily else start_kwh + steps_kwh.cumsum()
    lines = history(grid_energy=counts.round(5)) if daily else wide(**{"Net kWh": counts.round(5)})
    assert kwh(converted(lines)) == {"grid": pytest.approx(steps_kwh.sum(), abs=0.05)}
    assert kwh(converted(lines, import_only=True))["mains"] == pytest.approx(steps_kwh.clip(lower=0).sum(), abs=0.005)
