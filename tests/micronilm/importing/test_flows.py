"""The flows come through every door with their signs, and are never appliances."""

import numpy as np
import pandas as pd
import pytest

import micronilm
from micronilm import MicronilmError, read_table
from micronilm.importing import loading
from micronilm.importing.loading import as_table
from micronilm.table import flows
from micronilm.table.frames import appliance_names
from micronilm.table.storage import write_table
from support import GOLDEN

MODEL = GOLDEN / "trees_delayed_v1.nilm"
TIMES_S = 1718409600 + 10 * np.arange(8640)
HOURS = TIMES_S % 86400 / 3600
SUN_W = np.rint(3000 * np.sin((HOURS - 6) * np.pi / 13).clip(min=0) * (HOURS > 6)) + 0
HOUSE_W = 300.0 + 200 * (np.arange(len(TIMES_S)) // 75 % 2)
BATTERY_W = 250.0 * (HOURS > 20) - 800 * (SUN_W > 2500)
WHOLE = pd.DataFrame(
    {"time": TIMES_S, "mains": HOUSE_W, "grid": HOUSE_W - SUN_W - BATTERY_W, "solar": SUN_W, "battery": BATTERY_W}
)
NET = pd.DataFrame({"time": TIMES_S, "grid": HOUSE_W - SUN_W})


def same(table, expected):
    pd.testing.assert_frame_equal(table.reset_index(drop=True), expected, check_dtype=False)


@pytest.fixture(params=["frame", "csv", "parquet", "spreadsheet"])
def loaded(request, tmp_path):
    def load(table):
        if request.param == "frame":
            return as_table(table)
        path = tmp_path / f"home.{'parquet' if request.param == 'parquet' else 'csv'}"
        if request.param == "spreadsheet":
            table[::-1].rename(columns=str.title).to_csv(path, sep=";", decimal=",", index=False)
        else:
            write_table(table, path)
        return read_table(path)

    return load


@pytest.mark.parametrize("missing", [[], ["mains"], ["grid"]])
def test_a_table_needs_the_mains_or_the_grid_and_the_other_follows(loaded, missing):
    table = loaded(WHOLE.assign(lamp=5.5).drop(columns=missing))
    same(table, WHOLE.assign(lamp=5.5))
    assert appliance_names(table) == ["lamp"] and not flows.lacks_solar(table)


def test_solar_that_counts_below_zero_sleeps_at_night_and_reports_seldom(loaded):
    steps_w = np.repeat(SUN_W[::30], 30)
    reported_w = np.where((steps_w > 0) & (TIMES_S % 300 == 0), -steps_w, np.nan)
    table = loaded(pd.DataFrame({"time": TIMES_S, "grid": HOUSE_W - steps_w, "solar": reported_w}))
    assert len(table) == len(TIMES_S) and (table["mains"] == HOUSE_W).mean() > 0.98
    assert table["solar"].sum() == pytest.approx(steps_w.sum(), rel=0.002)


def test_an_inverter_that_fails_by_day_leaves_a_gap(loaded):
    table = loaded(NET.assign(solar=np.where((HOURS >= 12) & (HOURS < 14), np.nan, SUN_W)))
    assert table["time"].diff().max() == 2 * 3600 - 15 * 60 + 20


def test_an_empty_column_is_no_flow(loaded):
    same(loaded(NET.assign(solar=SUN_W, battery=np.nan)), WHOLE.assign(grid=NET["grid"]).drop(columns="battery"))


def test_flows_that_add_up_below_zero_are_refused(loaded):
    with pytest.raises(MicronilmError, match="check"):
        loaded(NET.assign(solar=SUN_W / 3))


def test_a_mains_that_is_only_the_import_gets_no_flows(loaded):
    assert list(loaded(NET.clip(lower=0).rename(columns={"grid": "mains"}).assign(solar=SUN_W))) == ["time", "mains"]


def test_a_grid_that_exports_loads_and_says_that_it_lacks_solar(loaded):
    table = loaded(NET.assign(cooler=SUN_W / 10))
    same(table, NET.assign(mains=NET["grid"].clip(lower=0), cooler=SUN_W / 10)[["time", "mains", "grid", "cooler"]])
    assert flows.lacks_solar(table) and flows.lacks_solar(table[:10])
    assert not flows.lacks_solar(loaded(NET.assign(grid=HOUSE_W)))


def test_the_first_piece_knows_of_an_export_in_a_later_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "_BLOCK_BYTES", 2000)
    write_table(NET, tmp_path / "net.csv")
    first = next(micronilm.stream_table(tmp_path / "net.csv"))
    assert first["grid"].min() > 0 and flows.lacks_solar(first)


def test_convert_writes_no_lower_bound_as_the_mains(converted):
    lines = pd.DataFrame({"unix": TIMES_S, "import W": NET["grid"].clip(0), "return W": -NET["grid"].clip(upper=0)})
    same(converted(lines.to_csv(index=False)), NET)


def test_a_reversed_clamp_is_no_export(converted):
    with pytest.raises(MicronilmError, match="reversed clamp"):
        converted(NET.assign(grid=-HOUSE_W).to_csv(index=False))


def test_a_battery_is_told_from_panels_by_taking_power(converted):
    lines = WHOLE.drop(columns="mains").set_axis(["unix", "net W", "a W", "b W"], axis=1).to_csv(index=False)
    same(converted(lines, mains="net", generation=["b", "a"]), WHOLE)


def test_a_lower_bound_is_not_decoded():
    with pytest.raises(MicronilmError, match="no `solar` column"):
        micronilm.run(MODEL, NET)


@pytest.mark.parametrize("method", [None, "pulses", "paper"])
def test_results_carry_the_flows_and_say_whether_the_solar_is_estimated(loaded, method):
    def result_of(table):
        return micronilm.discover(table, method=method).table if method else micronilm.run(MODEL, table)

    measured = result_of(WHOLE)
    same(measured[list(WHOLE)], WHOLE)
    same(measured.drop(columns=list(flows.FLOWS)), result_of(WHOLE[["time", "mains"]]))
    estimated = result_of(flows.with_estimated_solar(as_table(NET), SUN_W))
    assert (estimated["mains"] == HOUSE_W).all()
    assert flows.solar_is_estimated(loaded(estimated)) and not flows.solar_is_estimated(loaded(measured))


def test_an_earlier_results_appliance_called_battery_stays_one(loaded):
    result = loaded(pd.DataFrame({"time": TIMES_S, "mains": HOUSE_W, "battery": 100, "other": HOUSE_W - 100}))
    assert [name.lower() for name in result] == ["time", "mains", "battery_load", "other"]
