"""Units, counters, holding, clock changes and generation."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from micronilm import MicronilmError
from micronilm.importing.rows import rows_for
from micronilm.table.spans import Spans

NOON = 1718452800  # 2024-06-15 12:00 UTC
BERLIN = ZoneInfo("Europe/Berlin")


def rows(header, values, step_s=3600):
    return [header, *(f"{NOON + step_s * n},{value}" for n, value in enumerate(values))]


def history(**entities):
    return ["entity_id,state,last_changed"] + [
        f"sensor.{name},{state},{datetime.fromtimestamp(NOON + at, UTC):%Y-%m-%dT%H:%M:%S.000Z}"
        for name, changes in entities.items()
        for at, state in changes
    ]


@pytest.mark.parametrize(("unit", "watts"), [("W", 2.0), ("kW", 2000), ("A", 460), ("Wh", 8), ("kWh", 8000)])
def test_each_unit(converted, unit, watts):
    assert converted(rows("when unix,meter", [2, 1, 2, 1], 900), unit=unit)["mains"][0] == watts


def test_an_unknown_unit_is_asked_for(converted):
    with pytest.raises(MicronilmError, match="'meter' states no unit and runs from 1 to 2; give --unit"):
        converted(rows("unix,meter", [2, 1, 2, 1]))


@pytest.mark.parametrize(("house", "unit"), [(3000, None), (3.0, "kW")])
def test_a_plug_that_would_outdraw_the_house_in_kilowatts_is_in_watts(converted, house, unit):
    lines = history(house_power=[(0, house), (10, house), (20, 0)], fridge_power=[(0, 90)], lamp_power=[(0, 8.5)])
    assert converted(lines, unit=unit).iloc[0].tolist() == [NOON, 3000, 90, 8.5]


@pytest.mark.parametrize(
    "entities",
    [
        "tv_energy_today tv_energy_total tv_energy_yesterday tv_energy_apparentpower tv_energy_power",
        "tv_today_s_consumption tv_total_consumption tv_this_month_s_consumption tv_current tv_current_consumption",
        "tv_summation_delivered tv_rms_current tv_apparent_power tv_active_power",
        "house_energy_today house_apparent_power phone_battery front_door tv_power",
    ],
    ids=["Tasmota", "TP-Link", "Zigbee", "no plugs"],
)
def test_only_a_plugs_power_becomes_a_column(converted, entities):
    *others, power = entities.split()
    states = {name: [(0, 1.5), (10, 1.6)] for name in others} | {power: [(0, 110)]}
    table = converted(history(house_power=[(0, 3000), (10, 3000), (20, 0)], **states))
    assert table.iloc[0].to_dict() == {"time": NOON, "mains": 3000, "tv": 110}


def test_the_mains_own_counter_is_no_appliance(converted):
    lines = history(em_power=[(0, 3000), (10, 3000), (20, 0)], em_energy=[(0, 5.01), (20, 5.02)], tv_power=[(0, 90)])
    assert list(converted(lines, mains="sensor.em_power")) == ["time", "mains", "tv"]


def test_a_counter_that_is_called_power_is_still_a_counter(converted):
    lines = history(p1_meter_total_power_import=[(900 * row, 4200.5 + row / 8) for row in range(96)])
    assert set(converted(lines)["mains"]) == {500}


def test_a_small_plug_beside_a_mains_in_watts_could_be_in_kilowatts(converted):
    lines = history(
        mains=[(0, 8000), (10, 9000), (20, 0)], car_power=[(0, 7.4)], oven_energy=[(0, 50.001), (20, 50.002)]
    )
    with pytest.raises(MicronilmError, match="--unit 'sensor.car_power=UNIT'"):
        converted(lines)
    assert converted(lines, unit="kW").iloc[0].tolist() == [NOON, 8000, 7400, 180]


def test_a_counter_against_energy_per_interval_is_asked_when_in_doubt(converted):
    lines = rows("unix,meter kWh", [1, 2, 3])
    with pytest.raises(MicronilmError, match="--counter or --no-counter"):
        converted(lines)
    assert converted(lines, counter=True)["mains"].tolist() == [1000, 1000]
    assert converted(lines, counter=False)["mains"].tolist() == [1000, 2000, 3000]


@pytest.mark.parametrize(
    ("readings", "watts"),
    [
        ([8000.0, 8000.5, 0.2, 0.7], [500, 200, 500]),  # reset
        ([8000.0, 8000.5, 8000.4, 8001.0], [500, 0, 500]),  # a small step back
        ([8000.0, 8000.5, 0, 0, 8002.0], [500, 500, 500, 500]),  # zero while the meter restarts
        ([8000.0, 8000.5, 99999, 8001.5], [500, 500, 500]),  # a false reading
        ([8000.0, 8000.5, 7000.0, 7000.5], [500, 0, 500]),  # corrected
        ([100.0, 100.5, 9000.0, 9000.5], [500, 500]),  # another meter: that hour is a gap
        ([0.1, 0, 0, 0.12], [0, 0, 120]),  # a plug's daily total
    ],
)
def test_counters(converted, readings, watts):
    assert converted(rows("unix,meter kWh", readings), counter=True)["mains"].tolist() == watts


def test_a_counter_bridges_a_short_outage_and_owns_up_to_a_long_one(converted, caplog):
    readings = [100.0, 100.1, "null", 100.3, *["null"] * 9, 101.3, 101.4]
    table = converted(rows("unix,meter kWh", readings, 600))
    assert table["mains"].tolist() == [600] * 4 and table["time"].iloc[-1] == NOON + 13 * 600
    assert "rose by 1.000 kWh in outages" in caplog.text


def test_a_counter_too_coarse_for_its_rate_is_pointed_out(converted, caplog):
    lines = rows("unix,meter kWh", [f"{100 + n // 6 / 100:.2f}" for n in range(61)], 10)
    assert set(converted(lines)["mains"]) == {0, 3600} and "steps worth 3,600 W; a longer --period" in caplog.text
    assert set(converted(lines, period_s=60)["mains"]) == {600}


def test_a_plug_that_never_gave_two_readings_is_left_out(converted, caplog):
    lines = history(mains=[(0, 500), (10, 600)], tv_energy=[(0, 5.5), (5, "unavailable")])
    assert list(converted(lines)) == ["time", "mains"] and "Left out 'tv'" in caplog.text


def test_tariff_counters_add_up_though_each_is_silent_while_the_other_runs(converted):
    day = [(60 * n, 100 + n / 100) for n in range(11)]
    night = [(600 + 60 * n, 50 + n / 200) for n in range(11)]
    table = converted(history(meter_energy_tariff_1=day, meter_energy_tariff_2=night))
    assert table["mains"].tolist() == [600] * 10 + [300] * 10


def test_hourly_statistics_of_a_counter_belong_to_the_end_of_their_hour(converted):
    changes = [(0, 100.1), (3600, 100.6), (7200, 101.6), (7200 + 1800, 101.1), (7200 + 3660, 101.6)]
    table = converted(history(house_energy=changes), period_s=1800)
    assert table["time"][0] == NOON + 3600 and table["mains"][:3].tolist() == [500, 500, 1000]


def test_energy_per_interval_follows_a_change_of_rate_and_is_not_spread_over_a_gap(converted):
    minutes = [*range(0, 60, 10), *range(60, 70), *range(73, 80)]
    lines = ["unix,meter Wh", *(f"{NOON + 60 * minute},{100 if minute < 60 else 10}" for minute in minutes)]
    table = converted(lines, counter=False)
    assert set(table["mains"]) == {600} and len(table) == 77


def test_a_value_holds_until_the_next_but_not_while_unavailable(converted):
    mains = [(at, 500 + at % 20) for at in range(0, 9 * 3600, 10)]
    lamp = [(0, 300), (8 * 3600, "unavailable"), (8 * 3600 + 20, 0)]
    lamp_w = converted(history(mains=mains, lamp=lamp))["lamp"].fillna(-1).tolist()
    assert lamp_w == [300] * 2880 + [-1] * 2 + [0] * 357


def test_nothing_holds_across_a_silent_outage(converted, caplog):
    mains = [(at, 500 + at % 20) for at in (*range(0, 100, 10), *range(18000, 18100, 10))]
    lines = history(mains=mains, heater=[(0, 400), (18050, 0)])
    table = converted(lines)
    assert table["time"].tolist() == [NOON + at for at, _ in mains[:-1]]
    assert table["heater"].fillna(-1).tolist() == [400] * 10 + [-1] * 5 + [0] * 4
    assert "fell silent for 5 h" in caplog.text
    assert len(converted(lines, hold_s=20000)) == 1809


def local_rows(times_s, zone=BERLIN):
    return [f"{datetime.fromtimestamp(at, zone):%Y-%m-%d %H:%M:%S},{500 + at % 997}" for at in times_s]


SPRING, AUTUMN = 1711846800, 1729990800  # when Berlin's clocks changed in 2024


@pytest.mark.parametrize("change_s", [SPRING, AUTUMN])
@pytest.mark.parametrize("step_s", [3600, 900, 7])
@pytest.mark.parametrize("order", [list, reversed])
def test_both_clock_changes(converted, change_s, step_s, order):
    times_s = range(change_s - 10800, change_s + 10800, step_s)
    table = converted(["time,mains", *order(local_rows(times_s))], timezone="Europe/Berlin")
    assert table.to_numpy().tolist() == [[at, 500 + at % 997] for at in times_s]


def test_the_hour_that_comes_twice_may_be_sorted_by_the_wall_clock(converted):
    times_s = range(AUTUMN - 7200, AUTUMN + 7200, 900)
    lines = ["time,mains", *sorted(local_rows(times_s), key=lambda line: line[:19])]
    assert converted(lines, timezone="europe/berlin").to_numpy().tolist() == [[at, 500 + at % 997] for at in times_s]
    with pytest.raises(MicronilmError, match="as when clocks go back.*--timezone"):
        converted(lines)


def test_a_clock_that_ignores_summer_time(converted, caplog):
    lines = ["time,mains", *local_rows(range(SPRING - 3600, SPRING + 7200, 900), ZoneInfo("Etc/GMT-1"))]
    assert len(converted(lines, timezone="Europe/Berlin")) == 8 and "dropped 4 rows" in caplog.text
    assert converted(lines, timezone="UTC+01:00")["time"].tolist() == [*range(SPRING - 3600, SPRING + 7200, 900)]


def test_negative_mains_needs_the_generation(converted):
    lines = rows("unix,grid W,solar W,fridge W", ["300,,80", "-700,1000,80", "100,400,0"], 60)
    with pytest.raises(MicronilmError, match="down to -700 W.*--generation COLUMN .perhaps 'solar W'.*--import-only"):
        converted(lines)
    assert converted(lines, import_only=True)["mains"].tolist() == [300, 0, 100]
    table = converted(lines, generation="solar")
    assert table.drop(columns="time").to_dict("list") == {
        "mains": [300, 500],
        "grid": [-700, 100],
        "solar": [1000, 400],
        "fridge": [80, 0],
    }


def test_an_inverter_that_sleeps_at_night_and_counts_below_zero(converted):
    lines = rows("unix,grid W,solar W", ["300,", "290,-10", "-700,-1000", "290,-10", "300,"], 60)
    assert converted(lines, generation="solar")["mains"].tolist() == [300] * 5


def test_import_and_export_on_separate_registers(converted, caplog):
    lines = rows("unix,import W,export W,pv W", ["300,0,0", "0,700,1000"], 60)
    with pytest.raises(MicronilmError, match="700 W flows out.*--generation"):
        converted(lines)
    assert converted(lines, generation="pv")["mains"].tolist() == [300, 300]
    assert converted(lines, mains="import")["mains"].tolist() == [300, 0] and "also flows out" in caplog.text


def test_noise_below_zero_and_a_rare_spike_do_not_stop_it(converted, caplog):
    table = converted(rows("time,mains", [-3, 1e9, *[500] * 998], 1))
    assert table["mains"][:2].tolist() == [0, 500] and len(table) == 999
    assert "Dropped 1 row above the limit" in caplog.text


def test_since_until_and_period(converted):
    lines = rows("time,mains", range(1000, 1600, 100), 1800)
    table = converted(
        lines, period_s=3600, since="2024-06-15 15:00", until="2024-06-15 16:00", timezone="Europe/Berlin"
    )
    assert table.to_numpy().tolist() == [[NOON + 3600, 1250]]


def test_a_stray_date_cannot_fill_the_memory(converted):
    with pytest.raises(MicronilmError, match="the limit is 50,000,000.*--since"):
        converted(["unix,meter kWh", "0,100", *(f"{NOON + n},{100 + n / 1000}" for n in range(20))])


@given(st.lists(st.tuples(st.integers(1, 50), st.integers(0, 3000)), min_size=1, max_size=40), st.integers(1, 20))
def test_averaging_agrees_with_a_second_by_second_oracle(readings, period_s):
    lengths_s, watts = np.array(readings, float).T
    spans = Spans(lengths_s.cumsum() - lengths_s, lengths_s.cumsum(), watts, 1, False)
    each_second = np.repeat(watts, lengths_s.astype(int))
    whole = len(each_second) // period_s
    means = spans.means(rows_for([spans], period_s, -np.inf, np.inf), period_s)
    assert means[:whole] == pytest.approx(each_second[: whole * period_s].reshape(whole, period_s).mean(axis=1))
