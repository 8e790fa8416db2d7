"""A grid that exports, with no inverter given."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import micronilm
from micronilm.households.dice import Dice
from micronilm.households.panels import sunshine
from micronilm.households.place import Place
from micronilm.service.exporting import export
from micronilm.service.history import MAINS, History
from micronilm.service.jobs import Job
from micronilm.service.jobs.tables import hides_panels, import_table, pieces_of
from micronilm.table.flows import solar_is_estimated
from rigs.service import START_S, parts, replayed
from tools.service.process import Served

SPRING = Place(latitude_degrees=50, first_day=110, mean_c=10, seasonal_c=8, daily_c=4)
PAST, NOON = 4 * 1440, 4 * 1440 + 720


@pytest.fixture(scope="module")
def home():
    home = micronilm.simulate_home(5, 60)
    solar_w = (4000 * sunshine(Dice(0), SPRING, len(home), 60)).round()
    return home.assign(time=START_S + 60 * home.index, solar=solar_w, grid=home["mains"] - solar_w)


def lines_of(rows):
    return [f"{time_s},{watts}" for time_s, watts in zip(rows["time"], rows["grid"], strict=True)]


def with_a_past(folder, rows):
    rows.to_csv(folder / "past.csv", index=False)
    import_table(job := Job(task="import", state=folder, table=folder / "past.csv"))
    return job


def test_the_panels_are_in_the_totals_and_the_export_and_are_no_problem(tmp_path, home):
    with_a_past(tmp_path, home[["time", "grid"]][:PAST])
    hours = home[NOON - 120 : NOON + 120]
    outcome = replayed(tmp_path, lines_of(hours))
    export(tmp_path, tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert not outcome.problems and outcome.wh == approx((hours["grid"].sum() + table["solar"].sum()) / 60, rel=0.05)
    assert solar_is_estimated(table) and table["solar"].sum() == approx(hours["solar"].sum(), rel=0.1)
    assert table["grid"].tolist() == approx(hours["grid"][: len(table)].tolist(), abs=1)


def test_the_exported_flows_add_up_in_the_days_before_the_panels_were_noticed(tmp_path, home):
    replayed(tmp_path, lines_of(home[720:780]))
    with_a_past(tmp_path, home[["time", "grid"]][:PAST])
    replayed(tmp_path, lines_of(home[NOON : NOON + 60]))
    export(tmp_path, tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert table["grid"][:60].mean() < -100
    assert (table["grid"] + table["solar"]).tolist() == approx(table["mains"].tolist(), abs=2)


def test_a_kill_loses_none_of_the_readings_that_wait_for_their_estimate(tmp_path, home):
    with_a_past(tmp_path, home[["time", "grid"]][:NOON])
    with parts(tmp_path) as service:
        service.clock.now_s = START_S + 60 * NOON
        service.feed.begin_replay(service.clock.now_s)
        service.clock.replayed_s = None
        for watts in home["grid"][NOON : NOON + 30]:
            service.play(watts, 60)
        assert service.feed.present().is_estimated and service.station.save()
        assert service.station.booking.mark.until_s < service.clock.now_s - 600
    with parts(tmp_path) as later:
        assert later.station.booking.mark.until_s == approx(service.clock.now_s, abs=3)


def test_the_history_takes_no_estimate_for_a_measurement(tmp_path, home):
    job = with_a_past(tmp_path, micronilm.discover(home[["time", "grid"]][:PAST]).table)
    history = History(tmp_path / "history.sqlite")
    [stored] = pieces_of(job, history.hours(MAINS), {})
    assert history.flows() == ["grid"] and stored["mains"][::6].tolist() == home["grid"][:PAST].clip(lower=0).tolist()


@pytest.mark.parametrize("is_metered_first", [False, True])
def test_the_days_without_the_inverter_keep_their_estimate_beside_those_with_it(tmp_path, home, is_metered_first):
    metered, unmetered = (home[:1440], home[1440:]) if is_metered_first else (home[PAST:], home[:PAST])
    with_a_past(tmp_path, metered[["time", "grid", "solar"]])
    job = with_a_past(tmp_path, unmetered[["time", "grid"]])
    history = History(tmp_path / "history.sqlite")
    [stored] = pieces_of(job, history.hours(MAINS), {})
    minutes = stored[::6].reset_index(drop=True)
    assert minutes["solar"][metered.index].tolist() == metered["solar"].tolist() and solar_is_estimated(stored)
    assert minutes["mains"][unmetered.index].sum() == approx(unmetered["mains"].sum(), rel=0.15)
    assert hides_panels(job, [*(unmetered["time"] // 3600).unique().tolist()])


def test_a_month_with_no_export_does_not_hide_the_summers_panels(tmp_path, home):
    winter = pd.DataFrame({"time": START_S + 100 * 86_400 + 600 * np.arange(29 * 144)})
    with_a_past(tmp_path, winter.assign(mains=300 + winter.index % 7))
    job = with_a_past(tmp_path, home[["time", "grid"]])
    assert hides_panels(job, History(tmp_path / "history.sqlite").hours(MAINS))


@pytest.mark.slow
def test_appliances_are_learned_and_metered_through_the_panels(tmp_path, home):
    home[["time", "grid"]][:PAST].to_csv(tmp_path / "past.csv", index=False)
    with Served(tmp_path, "[source]\nstdin = true\n", "--history", tmp_path / "past.csv") as served:
        served.write(lines_of(home[PAST:]))
        served.until(lambda now: now["report"])
        assert '"solarIsEstimated": true' in served.ask("/report")[1]
        assert served.finish() == 0 and "Problem" not in served.log
    export(served.state, tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert table["fridge"].sum() == approx(home["fridge"][PAST:].sum(), rel=0.35)


def test_wrong_weights_are_refused_at_the_start(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("MICRONILM_WEIGHTS", str(tmp_path / "none.npz"))
    assert "MICRONILM_WEIGHTS" in cli("serve", "--demo", "--state", tmp_path / "state", fails=True).stderr
    assert not (tmp_path / "state").exists()
