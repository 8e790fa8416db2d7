"""A replay gives the same answer each time, books no second twice, and `export` shows what it booked."""

import shutil
import time
from array import array

import pandas as pd
import pytest

import micronilm
from micronilm.service.exporting import export
from micronilm.service.history import SIGNED, History
from micronilm.service.jobs import Job
from micronilm.service.jobs.report import write_report
from micronilm.service.jobs.tables import import_table, pieces_of
from micronilm.service.readings.series import Flows
from micronilm.service.state import WORK
from rigs.running import home_with_finds
from rigs.service import MORNING_S, START_S, parts, put, replayed
from support import GOLDEN
from tools.service.process import STDIN, Served

HOUR = [(time_s, 1000 + time_s % 3) for time_s in range(0, 3601, 10)]
FLOWS = 'key = "grid"\n[source.solar]\nkey = "pv"\n[source.battery]\nkey = "out"\n[source.charge]\nkey = "in"'


def exported(folder, name="out.csv"):
    export(folder, folder / name)
    return (pd.read_csv if name.endswith("csv") else pd.read_parquet)(folder / name)


@pytest.mark.slow
def test_the_same_replay_twice_books_it_once_and_says_so(tmp_path, cli):
    served, lines = Served(tmp_path), ["time,mains", *(f"{START_S + time_s},{watts}" for time_s, watts in HOUR)]
    for problems in 0, 1:
        with served:
            served.write(lines)
            assert served.finish() == 0
        assert served.log.count("Problem") == problems
    assert "Problem: passed over 360 lines" in served.log
    assert "60 minutes" in cli("export", "--state", served.state, "-o", tmp_path / "out.csv").stdout
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table) == ["time", "mains", "always_on", "other"] and set(table["mains"]) == {1001}
    assert table["time"].tolist() == [*range(START_S, START_S + 3600, 60)]
    assert "is a file of" in cli("export", "--state", served.state, "-o", served.state / "token", fails=True).stderr
    assert "kept nothing" in cli("export", "--state", tmp_path, "-o", tmp_path / "out.csv", fails=True).stderr


@pytest.mark.parametrize(
    ("lines", "wh", "passed_over"),
    [
        (HOUR[::-1], 0, "360 lines"),
        ([*HOUR[:100], (5, 9000), *HOUR[100:]], 1001, "1 line "),
        ([*HOUR[:100], (10**9, 9000), *HOUR[100:]], 1001, "1 line "),
    ],
    ids=["in reverse", "one from the past", "one from the far future"],
)
def test_lines_out_of_order_are_counted(tmp_path, lines, wh, passed_over):
    outcome = replayed(tmp_path, lines)
    assert outcome.wh == pytest.approx(wh, abs=1) and passed_over in outcome.problems
    assert exported(tmp_path)["mains"].sum() / 60 == pytest.approx(wh, abs=1)


def test_a_replay_that_overlaps_the_last_adds_only_what_is_new(tmp_path):
    replayed(tmp_path, HOUR[:200])
    assert replayed(
        tmp_path, [*HOUR[100:], *((time_s + 9 * 86_400, watts) for time_s, watts in HOUR)]
    ).wh == pytest.approx(2002, abs=6)


def test_nor_is_a_replay_doubled_by_an_upgrade(tmp_path):
    folder = shutil.copytree(GOLDEN / "service_v1", tmp_path / "state")
    assert exported(folder).empty
    assert replayed(folder, [f"{START_S + second},3600" for second in range(151)]).wh == pytest.approx(150, abs=1)


def test_the_flows_are_kept_with_their_signs(tmp_path):
    states = {"grid": -1000, "pv": 3000, "out": 0, "in": 1500}, {"grid": 25, "pv": -5, "out": 480, "in": 0}
    outcome = replayed(tmp_path, [(time_s, states[time_s >= 60]) for time_s in range(0, 121, 10)], FLOWS)
    rows = exported(tmp_path, "out.parquet")[["mains", "grid", "solar", "battery"]].to_numpy().tolist()
    assert rows == [[500, -1000, 3000, -1500], [500, 25, -5, 480]] and not outcome.problems
    assert micronilm.read_table(tmp_path / "out.parquet")["battery"].tolist() == [-1500, 480]
    spans = [*History(tmp_path / "history.sqlite").spans(MORNING_S, MORNING_S + 3600)]
    assert spans == [(MORNING_S, 60, Flows(*rows[0])), (MORNING_S + 60, 60, Flows(*rows[1]))]


@pytest.mark.parametrize("engine", ["finds.nilm", "model.nilm"])
def test_the_rows_add_up_to_the_mains_and_the_columns_to_the_totals(tmp_path, engine):
    put(
        tmp_path,
        engine,
        home_with_finds() if engine == "finds.nilm" else (GOLDEN / "trees_delayed_v1.nilm").read_bytes(),
    )
    kettle = [(time_s + 3, 100 + 2000 * (1800 <= time_s % 2400 < 2100)) for time_s in range(0, 7200, 5)]
    totals_wh = replayed(tmp_path, kettle).view.reading()["wh"]
    table = exported(tmp_path).set_index("time")
    assert (table.drop(columns="mains").sum(axis=1) == table["mains"]).all() and table.min(axis=None) == 0
    assert (table.sum() / 60).to_dict() == pytest.approx({name: totals_wh[name] for name in table}, abs=3)
    if engine == "finds.nilm":
        assert table.loc[MORNING_S + 4320].drop("mains").nlargest(2).tolist() == pytest.approx([2000, 100], abs=20)


def test_a_part_is_exported_under_its_present_name(tmp_path):
    put(tmp_path, "finds.nilm", home_with_finds())
    replayed(tmp_path, [(time_s, 100 + 2000 * (900 <= time_s < 1200)) for time_s in range(0, 1800, 5)])
    label = (before := exported(tmp_path)).columns[2]
    with parts(tmp_path) as service:
        service.owner.name(label, "=Urn")
    assert exported(tmp_path)["'=Urn"].equals(before[label]) and before[label].max() > 1900


def test_a_history_brings_its_flows_but_not_the_guesses_of_a_result(tmp_path):
    table = pd.DataFrame({"time": range(START_S, START_S + 600, 10), "mains": 500, "grid": -700, "solar": 1200})
    table.assign(fridge=80, always_on=100, other=320).to_csv(tmp_path / "result.csv", index=False)
    job = Job(task="import", state=tmp_path, table=tmp_path / "result.csv")
    assert "without its estimates" in import_table(job).words
    history = History(tmp_path / "history.sqlite")
    assert not history.plugs() and array("i", history.read("grid", [START_S // 3600], SIGNED))[599] == -700
    piece = next(pieces_of(job, [START_S // 3600], {}))
    pd.testing.assert_frame_equal(piece, table.assign(both_ways=0), check_dtype=False)


def reported(folder, **terms):
    put(folder, "model.nilm", (GOLDEN / "trees_live_v1.nilm").read_bytes())
    with parts(folder) as service:
        assert service.station.save() and service.state.work()
    identities = service.station.routing.identities
    write_report(Job(task="report", state=folder, parts=identities, timezone="UTC", prices=terms))
    return (folder / WORK / "report.html").read_text("utf-8")


def test_what_a_meter_counted_both_ways_is_in_its_totals_the_export_and_the_bill(tmp_path):
    counters = 'key = "in"\nunit = "kWh"\n[source.export]\nkey = "out"\n[source.solar]\nkey = "pv"'
    lines = [(900 * at, {"in": 50 + at / 4, "out": 20 + at / 2, "pv": 90 + at * 3 / 4}) for at in range(5)]
    assert replayed(tmp_path, lines, counters).view.grid_wh == pytest.approx([1000, 2000, 3000], abs=2)
    assert exported(tmp_path)[["mains", "grid", "both_ways"]].drop_duplicates().values.tolist() == [[2000, -1000, 1000]]
    assert "$1.77" in reported(tmp_path, price=2.11, export_price=0.17, currency="$")


def test_with_no_inverter_the_mains_is_all_that_the_meter_imported(tmp_path):
    lines = [(900 * at, {"in": 50 + at / 2, "out": 20 + at / 4}) for at in range(5)]
    outcome = replayed(tmp_path, lines, 'key = "in"\nunit = "kWh"\n[source.export]\nkey = "out"')
    assert outcome.wh == pytest.approx(2000, abs=2)


def test_the_counters_of_phases_are_set_against_each_other_as_the_supplier_does(tmp_path):
    counters = 'key = ["a", "b"]\nunit = "kWh"\n[source.export]\nkey = "c"'
    lines = [(900 * at, {"a": 50 + at / 4, "b": 20 + at / 2, "c": 90 + at / 4}) for at in range(5)]
    assert replayed(tmp_path, lines, counters).view.grid_wh == pytest.approx([2000, 0], abs=2)


def test_a_signed_meter_with_no_inverter_earns_its_export_even_within_a_row(tmp_path):
    replayed(tmp_path, [(time_s, [4000, -2000][time_s // 5 % 2]) for time_s in range(0, 3601, 5)])
    assert exported(tmp_path)[["mains", "grid", "both_ways"]].drop_duplicates().values.tolist() == [[2000, 1000, 1000]]
    assert "$4.05" in reported(tmp_path, price=2.11, export_price=0.17, currency="$")


def test_a_history_keeps_what_went_both_ways(tmp_path):
    table = pd.DataFrame({"time": range(START_S, START_S + 600, 10), "mains": 500, "grid": -700, "solar": 1200})
    table.assign(both_ways=90).to_csv(tmp_path / "past.csv", index=False)
    import_table(job := Job(task="import", state=tmp_path, table=tmp_path / "past.csv"))
    assert set(next(pieces_of(job, [START_S // 3600], {}))["both_ways"]) == {90}


def test_the_time_before_a_home_had_panels_stays_in_its_bill(tmp_path):
    replayed(tmp_path, [(time_s - 3600, watts) for time_s, watts in HOUR])
    replayed(tmp_path, [(time_s, {"grid": -watts, "pv": 3000, "out": 0, "in": 0}) for time_s, watts in HOUR], FLOWS)
    page = reported(tmp_path, price=2.11, export_price=0.17, currency="$")
    assert "$1.94" in page and "3.00\xa0kWh" in page


@pytest.mark.slow
def test_a_replay_waits_for_what_it_learns_and_its_pace_changes_nothing(tmp_path):
    home = micronilm.simulate_home(3, 10)[["time", "mains"]]
    taught, lines = home[: 49 * 360 - 100], home[49 * 360 - 100 : 55 * 360].to_csv(index=False, header=False).split()
    taught.to_csv(tmp_path / "past.csv", index=False)
    tables = []
    for pause_s in 0, 1.1:
        (folder := tmp_path / str(pause_s)).mkdir()
        with Served(folder, STDIN, "--history", tmp_path / "past.csv") as served:
            for first in range(0, len(lines), 400):
                served.write(lines[first : first + 400])
                time.sleep(pause_s and served.until() and pause_s)
            assert served.finish() == 0 and "Problem" not in served.log
        tables.append(exported(served.state))
    assert tables[0].equals(tables[1]) and tables[0]["fridge"][60:].any() and len(tables[0]) > 6 * 60
