import shutil

import numpy as np
import pandas as pd
import pytest

import micronilm
from micronilm.discovery.api import Request, discover_in_pieces
from micronilm.home.file import load_home
from micronilm.table.frames import checked
from nilmcore.discovery import finds
from pulse_trains import table
from support import GOLDEN


@pytest.fixture(scope="module")
def home():
    return micronilm.simulate_home(days=6, period_s=10)


@pytest.mark.parametrize("options", [{}, {"online": True}, {"method": "paper"}])
def test_the_parts_of_every_row_add_up_to_its_mains(home, options):
    result = micronilm.discover(home, **options).table
    assert list(result.columns[:2]) == ["time", "mains"] and list(result.columns[-2:]) == ["always_on", "other"]
    assert result["time"].equals(home["time"]) and (result >= 0).all(axis=None)
    assert (result.iloc[:, 2:].sum(axis=1) == home["mains"]).all()


def test_the_size_of_the_pieces_changes_nothing(home):
    home = home.sample(frac=0.7, random_state=0).sort_index().reset_index(drop=True)
    whole, results = checked(home), []
    pieces = (whole[start : start + 7001] for start in range(0, len(whole), 7001))
    discover_in_pieces(pieces, results.append, Request())
    assert pd.concat(results, ignore_index=True).equals(micronilm.discover(home).table)


def test_one_reading_is_a_table_too():
    assert micronilm.discover(table([250])).table.to_dict("records") == [
        {"time": 0, "mains": 250, "always_on": 250, "other": 0}
    ]


@pytest.mark.slow
def test_the_command_lists_its_finds_and_saves_them(cli, home, tmp_path):
    home.to_csv(tmp_path / "home.csv", index=False)
    printed = cli("discover", "home.csv", "-o", "out.csv", "--save", "home.nilm", "--timezone", "UTC", cwd=tmp_path)
    expected = micronilm.discover(home, timezone="UTC")
    assert load_home(tmp_path / "home.nilm").listed() == expected.finds
    assert all(find.description in printed.stdout for find in expected.finds)
    assert pd.read_csv(tmp_path / "out.csv").equals(expected.table.astype(np.int64))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("period_s", "flags", "message"),
    [
        (900, (), "too coarse"),
        (7200, (), "too coarse"),
        (1800, ("--method", "pulses"), "too coarse"),
        (10, ("--has", "spaceship"), "not a kind"),
        (10, ("--has", "oven", "--lacks", "Oven"), "both have and lack"),
        (10, ("--region", "mars"), "no name map"),
        (10, ("--save", "out.csv"), "same file"),
        (10, ("--save", "in.csv"), "also an input"),
        (10, ("--save", "nowhere/home.nilm"), "folder that exists"),
        (10, ("--method", "paper", "--online"), "cannot run on a board"),
    ],
)
def test_a_refusal_leaves_nothing_behind(cli, tmp_path, period_s, flags, message):
    table([100] * 50, period_s).to_csv(tmp_path / "in.csv", index=False)
    assert message in cli("discover", "in.csv", "-o", "out.csv", *flags, cwd=tmp_path, fails=True).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


@pytest.mark.parametrize("command", [["discover", "-o", "out.csv", "--save"], ["compile", "-o"]])
def test_saving_again_does_not_lose_names(cli, tmp_path, command):
    table([100] * 50).to_csv(tmp_path / "in.csv", index=False)
    shutil.copy(GOLDEN / "finds_v1.nilm", tmp_path / "home.nilm")
    refusal = cli(*command, "home.nilm", "in.csv", cwd=tmp_path, fails=True)
    assert "home.nilm" in refusal.stderr and finds.listed(load_home(tmp_path / "home.nilm").learner)


def test_the_first_format_still_opens():
    fridge, _, kettle, *_ = load_home(GOLDEN / "finds_v1.nilm").listed()
    assert (fridge.label, kettle.name, kettle.suggestion) == ("fridge_1", "Чайник", "kettle")
    assert kettle.description.startswith("2.7 kW for 3 minutes")
