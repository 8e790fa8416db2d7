import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from micronilm import MicronilmError, simulate_home, summarize
from micronilm.reporting import timeline
from micronilm.reporting.currency import Currency
from micronilm.table.spans import held_s
from micronilm.wording import duration, energy, how_often

MIDNIGHT = int(pd.Timestamp("2026-01-05", tz="UTC").timestamp())


def table(rows, period_s=60, start_s=MIDNIGHT, mains=1000, **columns):
    return pd.DataFrame({"time": start_s + period_s * np.arange(rows), "mains": mains, **columns})


def pieces(frame, rows):
    return [frame[first : first + rows] for first in range(0, len(frame), rows)]


def test_a_gap_holds_no_energy():
    frame = table(3 * 1440, fridge=100).drop(index=range(720, 2880))
    summary = summarize(frame, timezone="UTC")
    assert summary.kwh.to_dict() == approx({"mains": 36, "fridge": 3.6, "other": 32.4})
    assert summary.hours_by_day.to_dict() == {pd.Timestamp("2026-01-05"): 12, pd.Timestamp("2026-01-07"): 24}
    assert summary.by_hour["mains"].tolist() == approx([1000] * 24)


@pytest.mark.parametrize(
    ("zone", "date", "hours"),
    [
        ("Europe/Berlin", "2026-03-29", 23),
        ("Europe/Berlin", "2026-10-25", 25),
        ("Australia/Lord_Howe", "2026-04-05", 24.5),
        ("America/Santiago", "2026-09-06", 23),  # this day has no midnight
    ],
)
@pytest.mark.parametrize("period_s", [7, 3600])
def test_a_day_is_as_long_as_the_clocks_make_it(zone, date, hours, period_s):
    start_s = int(pd.Timestamp(date, tz="UTC").timestamp()) - 86_400
    summary = summarize(table(3 * 86_400 // period_s, period_s, start_s), timezone=zone)
    assert summary.by_day.loc[date, "mains"] == approx(hours)
    assert summary.by_hour["mains"].tolist() == approx([1000] * 24)


def test_hours_are_local():
    noon_utc = np.where(np.arange(1440) // 60 == 12, 400, 0)
    by_hour = summarize(table(1440, oven=noon_utc), timezone="Asia/Kathmandu").by_hour["oven"]
    assert by_hour[by_hour > 0].to_dict() == approx({17: 100, 18: 300})


@given(st.lists(st.tuples(st.sampled_from([4, 5, 6, 9, 5000]), st.integers(0, 65535)), max_size=30), st.integers(0, 9))
def test_energy_is_exact_however_the_rows_arrive(rows, extra):
    steps_s, watts = np.array([(5, 7)] * 40 + rows).T
    frame = pd.DataFrame({"time": MIDNIGHT + np.cumsum(steps_s), "mains": watts, "half": watts / 2})
    summary = summarize([frame[:40], frame[:0], *pieces(frame[40:], 1 + extra)], timezone="UTC")
    assert summary.kwh["mains"] == approx(held_s(frame["time"].to_numpy()) @ watts / 3.6e6)
    assert summary.kwh["half"] == approx(summary.kwh["other"])


def test_the_timeline_coarsens_rather_than_grows(monkeypatch):
    home = simulate_home(4)
    fine = summarize(home, timezone="UTC")
    monkeypatch.setattr(timeline, "_MOST_CELLS", 10_000)
    coarse = summarize(pieces(home, 1000), timezone="UTC")
    assert (fine.timeline.step_s, coarse.timeline.step_s) == (10, 300)
    assert coarse.timeline.sums == approx(fine.timeline.coarsened(300).sums)


def test_always_on_is_the_column_or_else_the_quietest_quarter_hour():
    resting_at_night = np.where(np.arange(3 * 1440) % 1440 < 45, 85, 400)
    assert summarize(table(3 * 1440, mains=resting_at_night), timezone="UTC").always_on_w == approx(85)
    assert summarize(table(100, always_on=40), timezone="UTC").always_on_w == approx(40)
    for period_s in 1800, 86_400:
        assert summarize(table(100, period_s, always_on=40), timezone="UTC").always_on_w is None
    assert summarize(table(3 * 1440, mains=resting_at_night - 85), timezone="UTC").always_on_w is None


@pytest.mark.parametrize("rows", [25, 333, 5000])
def test_a_typical_run_keeps_its_pause_and_ignores_blips_and_standby(rows):
    day = np.full(1440, 30)
    day[600:653] += np.repeat([2000, 0, 100], [20, 3, 30])
    day[[100, 200, 300, 400]] += 200
    habits = summarize(pieces(table(3 * 1440, mains=3000, washer=np.tile(day, 3), idle=0), rows), timezone="UTC").habits
    assert habits["idle"] is None
    washer = habits["washer"]
    assert (washer.runs, washer.typical.duration_s, washer.typical.watts[0]) == (3, 53 * 60, 2030)
    assert washer.typical.kwh == approx((20 * 2030 + 30 * 130) / 60_000, rel=0.01)


def test_truth_is_compared_only_where_both_know():
    result = table(120, fridge=100, lamp=5)
    measured = np.tile([140.0, 160.0], 540)
    measured[:180] = np.nan
    truth = table(1080, 10, MIDNIGHT + 1800, fridge=measured, unrelated=1)  # faster, later, and blind at first
    summary = summarize(pieces(result, 7), timezone="UTC", truth=pieces(truth, 100))
    expected = {"estimated_kwh": 0.1, "measured_kwh": 0.15, "error_kwh": 0.05}
    assert summary.comparison.to_dict("index") == {"fridge": approx(expected)}


def test_errors_do_not_cancel():
    on = np.tile([600, 0], 60)
    comparison = summarize(table(120, pump=on), timezone="UTC", truth=table(120, pump=600 - on)).comparison
    assert comparison.loc["pump"].tolist() == approx([0.6, 0.6, 1.2])


@pytest.mark.parametrize(
    ("result", "options", "message"),
    [
        (table(0), {}, "no readings"),
        (table(5), {"timezone": "Mars/Olympus"}, "time zone"),
        (table(5, a=1), {"truth": table(5, b=1)}, "same names"),
        (table(5, a=1), {"truth": table(5, start_s=0, a=1)}, "no moment"),
        (table(5, a=1), {"truth": table(0, a=1)}, "truth has no readings"),
        (pd.concat([table(1, start_s=0), table(5)]), {}, "at most 20 years"),
        (table(5, **{f"plug{number}": 1 for number in range(101)}), {}, "at most 100 appliances"),
    ],
)
def test_refusals(result, options, message):
    with pytest.raises(MicronilmError, match=message):
        summarize(result, **options)


def test_wording():
    said = [
        *(how_often(runs, 70) for runs in (350, 20, 3, 1)),
        *map(duration, (1, 170, 3600, 5400, 30 * 86_400)),
        *map(energy, (0.032, 1234.5)),
        Currency("$").price(0.305),
        Currency("kr").money(2000),
    ]
    assert "|".join(said).replace("\xa0", " ") == (
        "5 times a day|twice a week|once a month|once in all|1 second|3 minutes|1 hour|90 minutes|30 days|"
        "32 Wh|1,234 kWh|$0.305|2,000.00 kr"
    )
