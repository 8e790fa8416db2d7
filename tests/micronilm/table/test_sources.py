"""What the API and the commands take for a table, and which zone they read it in."""

import os

import pandas as pd
import pytest

import micronilm
from micronilm import MicronilmError
from micronilm.table import storage
from micronilm.table.frames import checked
from pulse_trains import KETTLE, mains, table
from support import GOLDEN

MODEL = GOLDEN / "paper_v1.nilm"
ZONE = "America/New_York"


@pytest.fixture(scope="module")
def home():
    return checked(micronilm.simulate_home(1, 30))


def dated(home):
    return home.set_index(pd.to_datetime(home["time"], unit="s", utc=True).dt.tz_convert(ZONE)).drop(columns="time")


def test_the_api_takes_an_index_of_dates_a_series_and_paths(home, tmp_path):
    home.to_csv(tmp_path / "home.csv", index=False)
    dated(home).rename_axis(None).tz_localize(None).to_parquet(tmp_path / "home.parquet")
    decoded, found = micronilm.run(MODEL, home), micronilm.discover(home).table
    for source in (
        dated(home),
        dated(home)["mains"].tz_localize(None),
        str(tmp_path / "home.csv"),
        tmp_path / "home.parquet",
    ):
        assert micronilm.run(MODEL, source, timezone=ZONE).equals(decoded)
        assert micronilm.discover(source, timezone=ZONE).table.equals(found)
        assert micronilm.summarize(source, timezone=ZONE).start == dated(home).index[0]
    assert micronilm.inspect(MODEL).period_s == 30
    assert micronilm.compile(tmp_path / "home.csv", method="paper").data == micronilm.compile(home, method="paper").data


def test_parquet_streams_and_keeps_names_blanks_and_the_quantity(home, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "BATCH_ROWS", 500)
    home = home.assign(**{"=tv": home["fridge"].where(home.index % 2 == 0)})
    home.attrs["quantity"] = "apparent"
    storage.write_table(home, path := tmp_path / "home.parquet")
    assert pd.read_parquet(path)["=tv"].equals(home["=tv"])
    pieces = list(micronilm.stream_table(path))
    assert len(pieces) == 6 and pd.concat(pieces, ignore_index=True).equals(home)
    assert pieces[0].attrs["quantity"] == "apparent"


def test_a_torn_parquet_file_is_refused(home, tmp_path):
    storage.write_table(home, path := tmp_path / "home.parquet")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(MicronilmError, match="not a whole Parquet file"):
        micronilm.read_table(path)


def kettles(start):
    """The last is on from 18:24 to 18:27 after `start`."""
    watts = table(mains(*KETTLE * 9, (43_200, 0), period_s=60), 60)["mains"]
    return watts.set_axis(pd.date_range(start, periods=len(watts), freq="min", tz=ZONE).tz_localize(None))


def test_a_clock_time_comes_out_as_it_went_in_though_the_clocks_change_later():
    (kettle,) = micronilm.discover(kettles("2024-11-02"), timezone=ZONE).finds
    assert "18:2" in kettle.description


@pytest.mark.slow
def test_the_commands_read_times_in_the_zone_that_they_show(cli, tmp_path):
    kettles("2024-06-15").rename_axis("time").to_csv(tmp_path / "home.csv")
    here = {"cwd": tmp_path, "env": os.environ | {"TZ": ZONE}}
    assert "18:2" in cli("discover", "home.csv", "-o", "out.csv", **here).stdout
    cli("convert", "home.csv", "-o", "table.csv", "--timezone", ZONE, cwd=tmp_path)
    assert pd.read_csv(tmp_path / "table.csv")["time"].equals(pd.read_csv(tmp_path / "out.csv")["time"])


def test_a_time_that_the_zone_skips_is_refused():
    with pytest.raises(MicronilmError, match="has no 2024-03-10 02:00:00; give the timezone"):
        micronilm.summarize(pd.Series(100, pd.date_range("2024-03-10", periods=5, freq="h")), timezone=ZONE)


def test_nor_can_it_be_marked(cli, tmp_path):
    micronilm.discover(kettles("2024-06-15"), timezone=ZONE).save(home := tmp_path / "home.nilm")
    times = "2024-03-10 02:10", "2024-03-10 03:40"
    assert "clocks skipped" in cli("mark", "oven", *times, "--file", home, "--timezone", ZONE, fails=True).stderr
