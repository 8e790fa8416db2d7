"""What the owner said is kept: from one export to the next, in the report's figures and in a head start."""

import shutil

import pandas as pd
import pytest

import micronilm
from micronilm import MicronilmError
from micronilm.home.file import EARLIER, load_home
from micronilm.home.head_start import head_start
from micronilm.wording import duration, how_often
from nilmcore.discovery import finds
from support import GOLDEN

PUMP_W = 640


def month(seed):
    """With a pump that no kind fits, for 9 minutes in every five hours."""
    home = micronilm.simulate_home(6, 60, seed)
    home["time"] += seed * 30 * 86_400
    home["pump"] = PUMP_W * (home.index % 300 < 9)
    return home.assign(mains=home["mains"] + home["pump"])


@pytest.fixture(scope="module")
def first():
    return month(0)


@pytest.fixture(scope="module")
def second():
    return month(1)


@pytest.fixture(scope="module")
def found(first):
    return micronilm.discover(first, timezone="UTC")


@pytest.fixture
def file(found, tmp_path):
    found.save(tmp_path / "home.nilm")
    return tmp_path / "home.nilm"


def pump_of(found):
    return max(found.finds, key=lambda find: (abs(found.table[find.label] - PUMP_W) < 40).sum())


def error(watts, truth):
    return (watts - truth).abs().sum() / truth.sum()


def test_every_column_is_a_find(found):
    assert [find.label for find in found.finds] == list(found.table.columns[2:-2])
    assert len({find.identity for find in found.finds}) == len(found.finds)
    assert pump_of(found).label.startswith("unknown_")


@pytest.mark.slow
def test_names_reach_next_months_export(cli, found, file, second, tmp_path):
    cli("name", "kettle", "Чайник", "--file", file)
    cli("name", pump_of(found).label, "Pond pump", "--file", file)
    second.to_csv(tmp_path / "next.csv", index=False)
    assert "--finds" in cli("discover", "next.csv", "-o", "o.csv", "--save", file, cwd=tmp_path, fails=True).stderr
    printed = cli("discover", "next.csv", "-o", "o.csv", "--finds", file, "--save", file, cwd=tmp_path).stdout
    result = pd.read_csv(tmp_path / "o.csv")
    assert error(result["Чайник"], second["kettle"]) < 0.4 and error(result["Pond pump"], second["pump"]) < 0.3
    assert "kettle" not in result and cli("name", "--file", file).stdout == printed
    assert {"Чайник", "Pond pump"} <= {find.name for find in finds.listed(head_start(load_home(file)))}


def test_a_name_outlasts_another_rate_a_short_export_and_the_appliances_absence(file, second):
    home = load_home(file)
    home.name(home.called("dishwasher").identity, "Bosch")
    without = second.assign(mains=second["mains"] - second["dishwasher"])
    for table in micronilm.simulate_home(1, 10), without:
        home = micronilm.discover(table, finds=home).home
        assert home.called("Bosch").kind == "dishwasher"
    assert error(micronilm.discover(second, finds=home).table["Bosch"], second["dishwasher"]) < 0.4


def test_the_same_name_joins_a_recognised_column_and_a_find(found, file, first):
    home = load_home(file)
    fridge = home.called("fridge").identity
    home.name(fridge, "Garage")
    assert home.name(pump_of(found).identity, "Garage") == fridge
    assert home.whole(home.called(pump_of(found).label)).label == "Garage"
    result = micronilm.discover(first, finds=home).table
    assert error(result["Garage"], found.table["fridge"] + found.table[pump_of(found).label]) < 0.15


def test_what_is_forgotten_stays_away_until_the_owner_has_it_again(cli, file, second):
    cli("forget", "dishwasher", "--file", file)
    assert not any("dishwasher" in label for label in micronilm.discover(second, finds=file).table)
    assert "dishwasher" in micronilm.discover(second, finds=file, has="Dishwasher").table


def test_what_the_home_has_gets_a_column_in_the_owners_word(first):
    found = micronilm.discover(first, has=["air conditioner"], lacks=["kettle"])
    assert found.table["air_conditioner"].sum() < 0.02 * first["mains"].sum()
    assert not any("kettle" in (find.suggestion, *find.candidates) for find in found.finds)


def test_what_half_hours_cannot_show_is_not_said_to_have_stopped(file, second):
    half_hours = second.groupby(second["time"] // 1800 * 1800)[["mains"]].mean().round().reset_index()
    [fridge] = [
        find for find in micronilm.discover(half_hours, finds=file, has="fridge").finds if find.kind == "fridge"
    ]
    assert fridge.description == "cannot show in readings this far apart"


def test_a_merge_is_told_by_the_name_that_stays(cli, found, file):
    assert ", fridge\n" in cli("name", pump_of(found).label, "FRIDGE", "--file", file).stdout


def test_a_list_with_no_finds_does_not_blame_the_rate_of_the_readings(cli, first, tmp_path):
    micronilm.discover(first[:30]).save(tmp_path / "home.nilm")
    [line] = cli("name", "--file", tmp_path / "home.nilm").stdout.splitlines()
    assert line.startswith("Nothing found yet")


def test_one_marked_run_names_the_like_of_it(cli, file, first):
    since, until = (f"{pd.Timestamp(first['time'][row], unit='s'):%F %R}" for row in (2999, 3010))
    cli("mark", "Pond pump", since, until, "--file", file, "--timezone", "UTC")
    assert error(micronilm.discover(first, finds=file).table["Pond pump"], first["pump"]) < 0.3


@pytest.mark.parametrize("rows", [8640, 2000])
def test_a_mark_of_a_kind_makes_one_column(file, first, rows):
    home = load_home(file)
    home.mark("Oven", int(first["time"][1499]), int(first["time"][1510]))
    result = micronilm.discover(first[:rows], finds=home).table
    assert [name for name in result if name.lower() == "oven"] == ["oven"]
    assert result["oven"][1500:1509].min() > 0.8 * PUMP_W


def test_a_name_given_to_pulses_passes_to_the_whole_appliance(first):
    pulses = micronilm.discover(first, method="pulses")
    kettle = min(pulses.finds, key=lambda find: error(pulses.table[find.label], first["kettle"]))
    pulses.home.name(kettle.identity, "Tea")
    found = micronilm.discover(first, finds=pulses.home)
    assert "kettle" not in found.table and found.home.called("Tea").kind == "kettle"


@pytest.mark.parametrize(("name", "seconds"), [("", 600), ("other", 600), ("oven", -600), ("oven", 10**6)])
def test_a_senseless_mark_is_refused(file, name, seconds):
    with pytest.raises(MicronilmError):
        load_home(file).mark(name, 0, seconds)


def test_discover_and_the_report_give_the_same_figures(found):
    summary = micronilm.summarize(found.table, timezone="UTC")
    for find in found.finds:
        habit = summary.habits[find.label]
        assert (
            f"for {duration(habit.typical.duration_s)}, {how_often(habit.runs, summary.hours / 24)},"
            in find.description
        )
        assert f" {summary.kwh[find.label] / summary.kwh['mains']:.0%} of your" in find.description.replace("<1", "0")


def test_the_head_start_holds_the_fridge_and_the_kettle(file):
    suggestions = [find.suggestion for find in finds.listed(head_start(load_home(file)))]
    assert suggestions.count("fridge") == suggestions.count("kettle") == 1


def test_a_file_of_the_first_format_is_gone_on_from(first, tmp_path):
    shutil.copy(GOLDEN / "finds_v1.nilm", file := tmp_path / "old.nilm")
    micronilm.discover(first, finds=file).save(file)
    assert load_home(file).called("Чайник")


def test_no_two_columns_share_a_number_when_a_find_comes_to_look_like_another_kind():
    mains, home = micronilm.simulate_home(8, 30)[["time", "mains"]], None
    for days in mains[: len(mains) // 2], mains[len(mains) // 2 :]:
        home = micronilm.discover(days, finds=home, has=["air_conditioner"] if home else []).home
        numbers = [column.identity for column in home.appliances]
        assert len(set(numbers)) == len(numbers) > 4


@pytest.mark.slow
def test_a_forgotten_and_a_merged_find_are_taken_back(cli, found, file, first):
    pump = pump_of(found)
    assert f"undo {pump.identity} " in cli("name", pump.label, "Fridge", "--file", file).stdout
    cli("forget", "kettle", "--file", file)
    micronilm.discover(first, finds=file).save(file)
    assert "kettle, is forgotten" in cli("name", "--file", file).stdout
    for find in pump.identity, "Kettle":
        cli("undo", find, "--file", file)
    assert "nothing to take back" in cli("undo", "fridge", "--file", file, fails=True).stderr
    result = micronilm.discover(first, finds=file).table
    assert all(error(result[label], found.table[label]) < 0.1 for label in ("fridge", "kettle", pump.label))


def test_a_name_is_put_on_a_number_only_in_a_result_that_the_home_knows(found, file, tmp_path, caplog):
    home, pump = load_home(file), pump_of(found)
    home.name(pump.identity, "Pond pump")
    found.table.to_csv(tmp_path / "own.csv", index=False)
    assert "Pond pump" in micronilm.summarize(tmp_path / "own.csv", finds=home).kwh and not caplog.text
    anothers = found.table.assign(mains=found.table["mains"] + 9, other=found.table["other"] + 9)
    kwh = micronilm.summarize(anothers, finds=home).kwh
    assert "Pond pump" not in kwh and pump.label in kwh and "may be of another load" in caplog.text


def test_an_earlier_result_follows_a_second_rename(file, second):
    home = load_home(file)
    home.name(kettle := home.called("kettle").identity, "Tea")
    later = micronilm.discover(second, finds=home)
    later.home.name(kettle, "Urn")
    assert {"Tea", "Urn", "kettle"} & {*micronilm.summarize(later.table, finds=later.home).kwh.index} == {"Urn"}


def test_a_file_of_release_0_2_0_keeps_all_that_was_said():
    home = load_home(GOLDEN / "home_v1.nilm")
    assert {"Urn", "Garage", "Sauna"} == {one.name for one in home.listed()} - {""}
    assert home.called("Tea").kind == "kettle" and home.whole(home.called("dishwasher")).label == "Garage"
    assert (home.has, home.lacks) == (["oven"], ["microwave"])
    assert [home[mark.appliance].label for mark in home.marks] == ["Sauna", "oven"]
    assert {"Urn", "Garage"} <= {find.name for find in finds.listed(head_start(home))}


def test_a_result_keeps_its_names_once_the_same_table_is_discovered_again(found, file, first, caplog):
    home = load_home(file)
    home.name(pump_of(found).identity, "Pond pump")
    home = micronilm.discover(first, finds=home).home
    assert "Pond pump" in micronilm.summarize(found.table, finds=home).kwh and "another load" not in caplog.text


def test_a_file_of_release_0_2_0_cannot_vouch_for_a_number(found, file, caplog):
    home, pump = load_home(file), pump_of(found)
    home.headings = {EARLIER: home.headings.popitem()[1]}
    home.name(pump.identity, "Pond pump")
    assert "Pond pump" in micronilm.summarize(found.table, finds=home).kwh and pump.label in caplog.text


def test_a_forgotten_unknown_load_is_left_in_other(found, file, first):
    home = load_home(file)
    home.called("dishwasher").suggestion = "unknown"  # as if the recogniser had been unsure
    home.forget(home.called("dishwasher").identity)
    later, dishwasher_w = micronilm.discover(first, finds=home), found.table["dishwasher"]
    gained_w = later.table["other"] - found.table["other"]
    assert gained_w[dishwasher_w > 0].sum() > 0.8 * dishwasher_w.sum() and not later.home.lacked_kinds
