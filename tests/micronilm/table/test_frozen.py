import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import micronilm
from micronilm.models.methods import DEFAULT_METHOD
from micronilm.table.flows import with_estimated_solar
from micronilm.table.frozen import frozen_rows, with_frozen
from pulse_trains import FRIDGE, KETTLE, mains, table

DAY = 1440
STUCK = slice(2 * DAY, 2 * DAY + 600)


def jittering(*stuck):
    """Four days of a fridge, by the minute. Each of `stuck` is (rows, watts)."""
    watts = mains(*FRIDGE * 144, period_s=60)
    watts += np.random.default_rng(0).integers(-4, 5, len(watts))
    for rows, stuck_w in stuck:
        watts[rows] = stuck_w
    return table(watts, 60)


def marked(home, rows, live=False):
    pieces = (home[first : first + rows] for first in range(0, len(home), rows))
    return np.flatnonzero(np.concatenate([frozen for _, frozen in with_frozen(pieces, live=live)])).tolist()


@pytest.mark.parametrize("rows", [STUCK, slice(0, 600), slice(3 * DAY, None)], ids=["middle", "start", "end"])
@pytest.mark.parametrize("stuck_w", [2148, 107, 0])
def test_a_freeze_is_found_from_its_first_row_to_its_last(rows, stuck_w):
    home = jittering((rows, stuck_w))
    assert marked(home, len(home)) == marked(home, 97) == home.index[rows].tolist()


def test_a_logger_may_freeze_again_at_once():
    home = jittering((slice(DAY, 3 * DAY), 500), (slice(3 * DAY + 3, 3 * DAY + 303), 700))
    assert frozen_rows(home).sum() == 2 * DAY + 300


@given(st.integers(STUCK.start, STUCK.stop + 5))
def test_a_live_answer_begins_after_an_hour_whatever_comes_later(known):
    home = jittering((STUCK, 2148))[:known]
    assert marked(home, 1000, live=True) == [*range(STUCK.start + 61, min(known, STUCK.stop))]


@pytest.mark.parametrize(
    "home",
    [
        table([300] * 3 * DAY, 60),
        table(mains(*KETTLE * 20, (6 * 3600, 7000), period_s=60), 60),
        table(mains(*FRIDGE * 40, (3 * 86_400, 0), *FRIDGE * 40, period_s=60), 60),
        jittering((slice(DAY, 3 * DAY), 60)),
        jittering((slice(99, 101), 500)).assign(time=lambda home: home["time"] + 86_400 * (home.index >= 100)),
    ],
    ids=["constant", "no noise", "a holiday", "a holiday below the usual base", "one value on both sides of a gap"],
)
def test_a_home_that_is_flat_is_not_frozen(home, caplog):
    assert not frozen_rows(home).any() and not caplog.text


@pytest.mark.parametrize("options", [{}, {"online": True}, {"method": "paper"}])
def test_discover_books_a_freeze_to_other(options, caplog):
    home = jittering((STUCK, 2148))
    result = micronilm.discover(home, **options).table
    assert result[["time", "mains"]].to_numpy().tolist() == home.to_numpy().tolist()
    assert (result["other"][STUCK][61 if options.get("online") else 0 :] == 2148).all()
    assert (result.iloc[:, 2:].sum(axis=1) == home["mains"]).all() and result.iloc[:, 2:-1].max(axis=None) < 200
    assert "stuck at one value for 10 hours" in caplog.text


def sunny(period_s=60):
    """A restless home under panels, with the grid that follows."""
    home = jittering()[:: period_s // 60].reset_index(drop=True)
    hours = (home["time"] - home["time"][0]) % 86_400 / 3600
    solar_w = np.rint(4000 * np.sin((hours - 6) * np.pi / 13).clip(lower=0) * (hours > 6))
    return home.assign(grid=home["mains"] - solar_w, solar=solar_w)


@pytest.mark.parametrize(("period_s", "live"), [(60, False), (60, True), (900, False)])
def test_an_import_at_nothing_under_the_sun_is_not_frozen(period_s, live):
    home = sunny(period_s)
    assert marked(home[["time"]].assign(mains=home["grid"].clip(lower=0).astype(int)), 97, live) == []


def test_a_grid_may_freeze_while_the_panels_go_on_but_a_battery_may_hold_it_at_nothing():
    home, morning = sunny(), slice(2 * DAY + 200, 2 * DAY + 800)
    for stuck_w, rows in (2148, morning), (0, slice(0)):
        home.loc[home.index[morning], "grid"] = stuck_w
        home["mains"] = (home["grid"] + home["solar"] + home.index % 2).astype(int)
        assert marked(home, 97) == home.index[rows].tolist()


@pytest.mark.parametrize("columns", [{}, {"always_on": 100}])
def test_the_report_takes_a_freeze_for_a_gap(columns):
    stuck = slice(DAY // 2, 7 * DAY // 2)
    home = jittering((stuck, 445)).assign(lamp=10, **columns)
    summary, gapped = (micronilm.summarize(each, timezone="UTC") for each in (home, home.drop(home.index[stuck])))
    assert summary.frozen_hours == 72 and summary.always_on_w == approx(100, abs=2)
    assert [moment.timestamp() for moment in summary.frozen[0]] == home["time"][[stuck.start, stuck.stop]].tolist()
    assert summary.by_day.equals(gapped.by_day) and summary.hours == 25


@pytest.mark.parametrize("method", ["paper", pytest.param(DEFAULT_METHOD, marks=pytest.mark.slow)])
def test_a_freeze_teaches_nothing_and_is_not_scored(method, caplog):
    home = micronilm.simulate_home(4, 60)
    home.loc[home.index[STUCK], "mains"] = 2148
    model = micronilm.compile(home, method=method)
    assert "stuck at one value for 10 hours" in caplog.text
    assert model.data == micronilm.compile(home.drop(home.index[STUCK]), method=method).data
    assert len(micronilm.evaluate(home, model=model).truth) == len(home) - 600


def test_converts_totals_leave_a_freeze_out_and_say_when_it_was(tmp_path, caplog):
    caplog.set_level("INFO", "micronilm")
    (home := jittering((STUCK, 2148))).to_csv(tmp_path / "home.csv", index=False)
    assert len(micronilm.convert(tmp_path / "home.csv", micronilm.ConvertOptions(timezone="UTC"))) == len(home)
    assert f"{home['mains'].drop(home.index[STUCK]).sum() / 60_000:.3f} kWh" in caplog.text
    assert f"10 hours, first at {pd.Timestamp(home['time'][STUCK.start], unit='s')}" in caplog.text
    assert caplog.text.count("one value") == 1


def test_a_mains_that_was_worked_out_from_a_live_grid_is_not_frozen():
    home = sunny()
    estimated_w = np.where(home["solar"] > 500, 150 - home["grid"], home["solar"])
    result = with_estimated_solar(home[["time", "mains", "grid"]].assign(other=0), estimated_w)
    assert micronilm.summarize(result).frozen == []
