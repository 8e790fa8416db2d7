"""A meter counts its import and its export apart, so both within one row must reach the bill."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import micronilm
from micronilm import ConvertOptions, bill, convert
from micronilm.importing.loading import as_table
from micronilm.table import flows
from micronilm.table.frames import appliance_names
from micronilm.table.storage import write_table

TIMES_S = 1718409600 + 900 * np.arange(3 * 96)
SUN = np.sin((TIMES_S % 86400 / 3600 - 6) * np.pi / 13).clip(min=0)
IN_WH, OUT_WH = np.random.default_rng(0).integers(20, 400, (2, len(TIMES_S))) * [np.ones_like(SUN), 2 * SUN] // 1
METER = pd.DataFrame({"unix": TIMES_S, "Import (Wh)": IN_WH, "Export (Wh)": OUT_WH})
SOLAR = METER.assign(**{"Solar (Wh)": OUT_WH + 100 * SUN // 1})
IS_DAY = SUN > 0.5
TARIFFS = pd.DataFrame(
    {"unix": TIMES_S}
    | {
        f"{way} T{number} (Wh)": wh * rows
        for way, wh in (("Import", IN_WH), ("Export", OUT_WH))
        for number, rows in ((1, IS_DAY), (2, ~IS_DAY))
    }
)


def is_billed_as_metered(table):
    found = bill(table, price=0.3, export_price=0.1)
    assert found.costs.sum() == approx(found.import_cost)
    return (found.import_cost, found.export_credit) == approx((0.3e-3 * IN_WH.sum(), 0.1e-3 * OUT_WH.sum()), abs=0.002)


@pytest.mark.parametrize(
    ("download", "flags"),
    [
        (METER, {}),
        (TARIFFS, {}),
        (SOLAR, {"generation": "Solar*"}),
        (SOLAR.assign(**{"Consumed (Wh)": IN_WH + 100 * SUN // 1}), {}),
        (METER, {"period_s": 3600}),
        (METER, {"period_s": 86400}),
    ],
)
def test_a_download_is_billed_as_its_meter_counted_however_the_table_is_saved(converted, tmp_path, download, flags):
    table = converted(download.to_csv(index=False), **flags)
    assert is_billed_as_metered(table) and not appliance_names(table)
    for name in "home.csv", "home.parquet":
        write_table(table, tmp_path / name)
        assert is_billed_as_metered(tmp_path / name)
    table[::-1].rename(columns=str.title).to_csv(tmp_path / "saved.csv", sep=";", decimal=",", index=False)
    assert is_billed_as_metered(tmp_path / "saved.csv")
    assert is_billed_as_metered(convert(tmp_path / "home.csv", ConvertOptions(period_s=86400)))


def test_a_signed_grid_is_billed_the_same_in_longer_rows(converted):
    net_w = np.where(TIMES_S % 1800, 900, -500)
    table = converted(pd.DataFrame({"time": TIMES_S, "grid": net_w}).to_csv(index=False), period_s=3600)
    summary = micronilm.summarize(table)
    assert summary.flows_kwh[["imported", "exported"]].tolist() == approx([0.9 * 36, 0.5 * 36])
    assert summary.supply.lacks_solar and summary.kwh["mains"] == approx(0.9 * 36)


def test_import_only_gives_all_that_was_drawn(converted, tmp_path):
    write_table(converted(METER.to_csv(index=False)), tmp_path / "home.csv")
    table = convert(tmp_path / "home.csv", ConvertOptions(import_only=True))
    assert list(table) == ["time", "mains"] and table["mains"].tolist() == approx(4 * IN_WH)


def test_results_carry_it(converted):
    table = converted(SOLAR.to_csv(index=False), generation="Solar*", period_s=60)
    assert is_billed_as_metered(micronilm.discover(table, method="pulses").table)
    estimated = flows.with_estimated_solar(as_table(table.drop(columns=["mains", "solar"])), table["solar"].to_numpy())
    assert is_billed_as_metered(micronilm.discover(estimated, method="pulses").table)


def test_phases_cancel_each_other_as_in_the_suppliers_meter(converted):
    phases = {"a_total_act_energy": IN_WH, "a_total_act_ret_energy": 0, "b_total_act_energy": 0}
    table = converted(
        pd.DataFrame({"timestamp": TIMES_S, **phases, "b_total_act_ret_energy": OUT_WH}).to_csv(index=False)
    )
    assert list(table) == ["time", "grid"] and table["grid"].tolist() == approx(4 * (IN_WH - OUT_WH))
