import subprocess
import sys

import pandas as pd
import pytest

from micronilm import read_table, simulate_home


def test_flags_reach_the_reader_and_it_says_what_it_read(cli, saved, tmp_path):
    rows = [f"01/02/2024 12:0{n};2,5;1,5;0,{n};9" for n in range(4)]
    export, table = saved(["When;L1;L2;P7;P8", *rows]), tmp_path / "table.csv.gz"
    flags = ["--mains", "L1", "--mains", "L2", "--appliance", "=Bob's=P7", "--unit", "a", "--unit", "P7=kW"]
    said = cli("convert", export, "-o", table, *flags, "--timezone", "Asia/Tokyo", "--dates", "day-first").stderr
    assert "4 rows, one every 60 s, from 2024-02-01 12:00:00" in said and "0.061 kWh  from 'L1', 'L2' (A)" in said
    assert list(pd.read_csv(table)) == ["time", "mains", "'=Bob's", "quantity"]
    again = read_table(table)
    assert again.iloc[1].to_dict() == {"time": 1706756460, "mains": 920, "=Bob's": 100}
    assert again.attrs["quantity"] == "apparent"


def test_a_refusal_is_one_line_and_leaves_the_output_as_it_was(cli, saved, tmp_path):
    export, table = saved(["unix,a,b", "0,1,2"]), saved("before", "table.csv")
    assert cli("convert", export, "-o", table, fails=True).stderr.count("\n") == 1
    assert "also an input" in cli("convert", tmp_path, "-o", table, fails=True).stderr
    assert table.read_text() == "before" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.slow
def test_an_emporia_export_goes_to_compile_run_and_report_as_it_is(cli, shared_data, tmp_path):
    export = shared_data / "exports" / "emporia" / "000000-Home-1MIN.csv"
    model, result, page = (tmp_path / name for name in ("home.nilm", "result.csv", "page.html"))
    cli("compile", export, "-o", model)
    cli("run", model, export, "-o", result)
    cli("report", export, "-o", page)
    assert len(read_table(result)) == 2820 and "water_heater" in read_table(result) and page.stat().st_size


@pytest.mark.slow
def test_apparent_power_is_still_known_as_such_in_a_result_and_its_report(cli, tmp_path):
    table, model, result, page = (tmp_path / name for name in ("home.csv", "home.nilm", "result.csv", "page.html"))
    simulate_home(1, 60).to_csv(table, index=False)
    cli("compile", table, "-o", model, "--method", "paper")
    cli("run", model, table, "-o", result)
    assert "quantity" not in pd.read_csv(result)
    cli("compile", table, "-o", model, "--method", "paper", "--quantity", "apparent")
    for command in (["run", model], ["discover"]):
        cli(*command, table, "-o", result, "--quantity", "apparent")
        assert set(pd.read_csv(result)["quantity"]) == {"apparent"}
    cli("report", result, "-o", page)
    assert "The mains is apparent power" in page.read_text("utf-8")


def test_a_report_shows_an_exports_local_times_as_they_are_written(cli, saved, tmp_path):
    export = saved(["time,mains", *(f"2024-06-15 23:{minute:02},500" for minute in range(30))])
    cli("report", export, "-o", tmp_path / "page.html", "--timezone", "Asia/Tokyo")
    start = pd.Timestamp("2024-06-15 23:00", tz="Asia/Tokyo")
    assert f'"start": {start.timestamp()}' in (tmp_path / "page.html").read_text("utf-8")


def test_times_with_no_zone_are_this_computers_and_are_said_as_they_are_written(cli, saved, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")
    table = tmp_path / "table.csv"
    said = cli("convert", saved(["time,mains", "2024-06-15 20:20,500", "2024-06-15 20:21,500"]), "-o", table).stderr
    assert "from 2024-06-15 20:20:00" in said and pd.read_csv(table)["time"][0] == 1718497200
    skipped = saved(["time,mains", "2024-03-10 01:30,500", "2024-03-10 02:30,500"])
    assert "an hour that America/New_York skips" in cli("convert", skipped, "-o", table, fails=True).stderr


def test_running_out_of_memory_is_one_message(saved, tmp_path):
    greedy = (
        "import numpy, micronilm.importing.conversion as c, micronilm.cli.main as m;"
        "c.convert = lambda *_: numpy.zeros(1 << 58); m.main()"
    )
    command = [sys.executable, "-c", greedy, "convert", saved(["time,mains", "0,300"]), "-o", tmp_path / "out.csv"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("micronilm: out of memory") and done.stderr.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["export.csv"]


def test_a_table_is_not_written_under_the_name_of_another_format(cli, saved, tmp_path):
    done = cli("convert", saved(["time,mains", "0,300"]), "-o", tmp_path / "out.xlsx", fails=True)
    assert ".csv" in done.stderr and not (tmp_path / "out.xlsx").exists()
