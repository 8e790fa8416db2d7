"""Yearly figures, names and findings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from micronilm import summarize
from micronilm.discovery.labels import blank_learner
from micronilm.home.appliances import Appliance, Home, result_key
from micronilm.importing.loading import as_table
from micronilm.reporting.findings import findings_of
from micronilm.reporting.parts import Breakdown
from micronilm.reporting.tariff import tariff_of
from micronilm.reporting.timeline import LatestDays
from micronilm.table.spans import Spans

AMERICAN = "America/Chicago"


def clock_of(days, step="15min"):
    return pd.date_range("2026-01-05", pd.Timestamp("2026-01-05") + pd.Timedelta(days=days), freq=step, tz="UTC")[:-1]


def result(clock, **parts):
    table = pd.DataFrame({**parts, "other": np.random.default_rng(0).integers(90, 111, len(clock))}, clock)
    return table.assign(mains=table.sum(axis=1))


def breakdown_of(table, tariff=None, zone="UTC"):
    return Breakdown(summarize(table, timezone=zone), tariff)


def parts_of(bill):
    return {part.appliance.name: part for part in bill.parts}


def test_only_what_goes_on_all_year_is_scaled_up():
    clock = clock_of(40)
    early = clock.day_of_year < 15
    table = result(
        clock,
        kettle=(clock.hour == 7) * 1000,
        saw=((clock.hour == 9) & (clock.day_of_year == 30)) * 1000,
        heat_pump=(clock.hour < 6) * 1000,
        patio_heater=(clock.hour == 20) * 1000,
        water_heater=(clock.hour == 5) * 2000,
        unknown_1=(clock.hour > 17) * 1500,
        old_lamp=((clock.hour == 20) & early) * 100,
        new_lamp=((clock.hour == 20) & (clock.day_of_year > 30)) * 100,
    )
    bill = breakdown_of(table)
    assert bill.year.left_out == {
        "saw": "it ran on too few days",
        "heat_pump": "it depends on the season",
        "patio_heater": "it depends on the season",
        "unknown_1": "it may be heating or cooling",
        "old_lamp": "it has hardly run lately",
        "new_lamp": "it was not seen in the first weeks",
    }
    assert parts_of(bill)["kettle"].yearly.kwh == approx(365.25)
    assert bill.yearly.kwh == approx(365.25 * (1 + 2 + 2.4), rel=0.002)
    assert breakdown_of(table[:80]).yearly is None


def test_a_whole_year_counts_each_season_once():
    clock = clock_of(365 + 50, "1h")  # two Januaries
    clock = clock[(clock.month != 12) | (clock.day < 8)]
    table = result(clock, heat_pump=np.isin(clock.month, [12, 1]) * 1000, saw=(clock == "2026-12-02 09:00Z") * 1000)
    parts = parts_of(breakdown_of(table))
    assert parts["heat_pump"].yearly.kwh == approx(62 * 24)
    assert parts["saw"].yearly.kwh == approx(365.25 / (len(clock) / 24))


def test_a_frozen_logger_does_not_lower_the_year():
    clock = clock_of(5, "1min")
    table = result(clock, fridge=(clock.minute < 30) * 100)
    table.loc["2026-01-07 01:00":"2026-01-07 22:59", "mains"] = 777
    assert parts_of(breakdown_of(table))["fridge"].yearly.kwh == approx(0.05 * 8766)


def test_names_given_after_discover_reach_the_summary_and_add_up():
    clock = clock_of(1)
    table = result(clock, fridge=100, unknown_2=10, unknown_3=20, kettle_4=1, dryer=50, unknown_6=2, always_on=5)
    columns = [Appliance(1, "fridge", 95, kind="fridge"), Appliance(2), Appliance(3), Appliance(4, "kettle", 60)]
    home = Home(blank_learner(), [*columns, Appliance(5, "dryer", 70, kind="dryer")])
    headings = {one.label: one.identity for one in home.appliances}
    home.remember(result_key(as_table(table)), headings | {"unknown_6": home.add().identity})
    home.name(2, "Garage freezer")
    home.name(3, "Garage freezer")
    home.forget(5)
    summary = summarize(table, timezone="UTC", finds=home)
    assert [(one.label, one.basis, one.kind) for one in summary.appliances.values()] == [
        ("Fridge", "guessed", "fridge"),
        ("Garage freezer", "estimated", "fridge"),
        ("Kettle 4?", "guessed", "kettle"),
        ("Unknown 6", "unknown", ""),
    ]
    assert summary.kwh[["Garage freezer", "other"]].tolist() == approx([0.72, 3.6], rel=0.01)


def test_with_no_finds_the_headings_tell_what_is_measured_and_what_is_guessed():
    def bases(table):
        return [str(one.basis) for one in summarize(table, timezone="UTC").appliances.values()]

    discovered = result(clock_of(1), fridge=1, lighting_4=1, unknown_7=1, aquarium=1, always_on=1)
    assert bases(discovered) == ["guessed", "guessed", "unknown", "estimated"]
    assert bases(discovered.drop(columns=["lighting_4", "unknown_7"])) == ["estimated", "estimated"]
    assert bases(discovered.drop(columns="other")) == ["measured"] * 4


def test_findings_are_ranked_and_only_what_is_worth_doing():
    clock = clock_of(5).tz_localize(None).tz_localize(AMERICAN)
    cycling = clock.minute == 0
    table = result(
        clock,
        fridge=cycling * 400,
        freezer=cycling * 170,
        dryer=np.isin(clock.hour, [18, 19]) * 2000,
        dishwasher=(clock.hour == 2) * 2000,
        oven=(clock.hour == 18) * 3000,
        always_on=258,
    )
    tariff = tariff_of(0.4, "$", ["02:00-03:00=0.1", "03:00-04:00=0.2"])
    found = findings_of(breakdown_of(table, tariff, AMERICAN))
    assert [finding.heading.split()[0] for finding in found] == ["Dryer", "Fridge", "258"]
    mean_price = 0.4 - 0.5 / 24
    stakes = [4 * 365.25 * (0.4 - 0.15), (876.6 - 356) * mean_price, 350.64 * mean_price]
    assert [finding.stake.cost for finding in found] == approx(stakes)
    assert found[0].text == "A run now costs $1.60 on average. Started at 02:00, it would cost $0.60."
    assert [finding.stake.kwh for finding in findings_of(breakdown_of(table, None, AMERICAN))] == approx(
        [876.6 - 356, 350.64]
    )


def test_savings_come_before_what_is_only_spent_and_a_benchmark_is_of_the_homes_region():
    clock = clock_of(5)
    table = result(clock, fridge=(clock.minute == 0) * 400, dryer=(clock.hour == 18) * 1000, always_on=109)
    tariff = tariff_of(0.3, "£", ["00:00-12:00=0.1"])
    found = findings_of(breakdown_of(table, tariff, "Europe/London"))
    assert [(one.heading.split()[0], one.benchmark) for one in found] == [("Dryer", None), ("109", None)]
    assert found[0].stake.cost < found[1].stake.cost
    assert "109" not in str([one.heading for one in findings_of(breakdown_of(table, tariff, AMERICAN))])


def test_loads_move_into_the_sun_and_share_it():
    clock = clock_of(5)
    table = result(clock, dryer=(clock.hour == 20) * 2000, dishwasher=(clock.hour == 22) * 1000)
    table = table.assign(solar=table["other"] + (clock.hour == 12) * 2500)
    dryer, dishwasher = findings_of(breakdown_of(table, tariff_of(0.3, "€", export_price=0.1)))[:2]
    assert dryer.heading == "Dryer could run in the sun" and "Started at 12:00, it would add €0.00" in dryer.text
    assert [dryer.stake.cost, dishwasher.stake.cost] == approx([5 * 2 * 0.2, 5 * 0.5 * 0.2])  # in these five days
    assert findings_of(breakdown_of(table))[0].stake.kwh == approx(5 * 2)


def test_a_part_of_a_year_is_not_priced_at_one_seasons_sun_or_rates():
    table = result(clock_of(5))
    assert breakdown_of(table, tariff_of(0.3)).year_is_priced
    assert not breakdown_of(table, tariff_of(0.3, rates=["jun-aug=0.5"])).year_is_priced
    assert not breakdown_of(table.assign(solar=(table.index.hour == 12) * 900), tariff_of(0.3)).year_is_priced


def test_what_is_gone_has_no_year_even_in_a_whole_one():
    clock = clock_of(365, "1h")
    table = result(clock, fridge=(clock < "2026-10") * (clock.hour % 2) * 150, heat_pump=(clock < "2026-04") * 900)
    parts = parts_of(breakdown_of(table))
    assert parts["fridge"].yearly is None and parts["heat_pump"].yearly.kwh > 1800


def test_a_replaced_fridge_and_a_new_load_are_told_and_the_old_fridge_is_no_finding():
    clock = clock_of(40)
    fridge_w, heater_w = (clock.minute == 0) * 600, (clock.hour < 6) * 2000
    assert breakdown_of(result(clock, fridge=fridge_w)).changes == []
    is_later = clock >= "2026-02-06"
    bill = breakdown_of(result(clock, fridge=fridge_w * ~is_later, unknown_2=heater_w * is_later))
    assert [(one.name, str(one.since.date())) for one in bill.changes] == [
        ("fridge", "2026-02-06"),
        (None, "2026-02-06"),
    ]
    assert not any("Fridge" in finding.heading for finding in findings_of(bill))


def test_a_companion_runs_with_it_and_not_merely_at_the_same_hour():
    clock = clock_of(20, "5min")
    starts = 288 * np.arange(20) + np.random.default_rng(0).integers(0, 200, 20)
    rows = np.arange(len(clock))
    washing, evening = np.isin(rows, starts), clock.hour == 19
    table = result(
        clock, unknown_1=washing * 500, washer=np.roll(washing, 2) * 900, unknown_2=evening * 80, tv=evening * 90
    )
    parts = parts_of(breakdown_of(table))
    assert (parts["unknown_1"].companions, parts["unknown_2"].companions) == ({"Washer": 1}, {})
    assert [run.start for run in parts["unknown_1"].recent] == list(clock[starts[:-5:-1]])


@given(st.lists(st.integers(1, 10 * 86_400), min_size=1, max_size=6), st.integers(1, 3))
def test_the_latest_days_are_the_same_however_the_rows_arrive(steps_s, rows):
    starts_s = 10**9 + np.cumsum(steps_s)
    ends_s, watts = starts_s + np.minimum([*steps_s[1:], 90], 90), np.array([steps_s], float)
    whole, in_pieces = LatestDays(1), LatestDays(1)
    whole.add(Spans(starts_s, ends_s, watts))
    for first in range(0, len(steps_s), rows):
        in_pieces.add(
            Spans(starts_s[first : first + rows], ends_s[first : first + rows], watts[:, first : first + rows])
        )
    assert in_pieces.timeline.origin_s == whole.timeline.origin_s
    assert np.allclose(in_pieces.timeline.sums, whole.timeline.sums) and whole.timeline.sums[0, -1] > 0


@pytest.mark.parametrize("source", ["solar", "battery"])
def test_a_run_that_imports_nothing_has_nothing_to_save(source):
    clock = clock_of(5, "5min")
    table = result(clock, dryer=((clock.hour == 13) & (clock.minute % 15 < 10)) * 2000)
    table[source] = (clock.hour == 13) * table["mains"]
    table["grid"] = table["mains"] - table[source]
    tariff = tariff_of(0.4, "€", ["00:00-06:00=0.15"], export_price=0.1 if source == "solar" else 0.2)
    assert not [finding for finding in findings_of(breakdown_of(table, tariff)) if finding.is_saving]


def test_a_saving_that_is_all_in_the_export_is_not_told_as_two_equal_imports():
    clock = clock_of(5)
    table = result(clock, dryer=(clock.hour == 16) * 2000)
    table["solar"] = np.isin(clock.hour, [12, 16]) * 2500
    export = pd.Series(np.where(clock.hour == 16, 0.3, 0.05), clock)
    first, *_ = findings_of(breakdown_of(table, tariff_of(0.3, "€", export_price=export)))
    assert first.text == "Started at 12:00, a run would save €0.50 on average, with what the export earns."
