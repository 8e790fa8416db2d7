import re
from pathlib import Path

import pytest

from micronilm.board.config import load_config
from micronilm.errors import MicronilmError
from micronilm.profiles import known_boards, load_board
from nilmcore.measuring.wiring import read_wiring

MANUAL = Path(__file__).parents[3] / "docs" / "building.md"
WIFI = '[wifi]\nssid = "home"\npassword = "hunter2-secret"\nntp = ""\n'


@pytest.fixture
def config(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "meter.toml").write_text(text, encoding=encoding)
        return load_config(tmp_path / "meter.toml")

    return load


def test_the_manuals_example_works_as_notepad_saves_it(config):
    example = re.search(r"```toml\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
    settings = config(example.replace("\n", "\r\n"), "utf-8-sig").settings(load_board("esp32"), "unused")
    assert (settings["node"], settings["wifi"]["ssid"]) == ("house", "my network")
    assert read_wiring(settings["measure"]).voltage.pin == 35


@pytest.mark.parametrize("board", known_boards(), ids=lambda board: board.name)
def test_every_board_has_default_pins_for_the_largest_meter(config, board):
    wiring = read_wiring(config("[voltage]\n" + "[[clamps]]\n" * 4 + "solar = true").measure(board))
    assert [clamp.pin for clamp in wiring.clamps] == board.clamp_pins
    assert wiring.low_mv < 1320 - 1100 and wiring.high_mv > 1320 + 1100


def test_serves_sections_can_share_the_file(config):
    assert config('name = "house"\n[source]\nboard = "auto"\n[web]\nport = 80') == config('name = "house"')


def test_a_default_pin_gives_way_to_a_named_one(config):
    section = config("[[clamps]]\n[[clamps]]\npin = 34").measure(load_board("esp32"))
    assert [clamp["pin"] for clamp in section["clamps"]] == [32, 34]


@pytest.mark.parametrize(
    "text, fault",
    [
        ("volts = 230", "'volts' does not belong in the top of the file"),
        ("[mains]\nvoltage = 230", "takes volts, hz"),
        ("[mains]\nvolts = 230\nhz = 55", "hz must be 50 or 60"),
        ("[mains]\nvolts = 120", "both volts and hz"),
        ("[clamps]\npin = 34", "double brackets"),
        ("voltage = 230", "must be a section"),
        ("[[clamps]]\n[[clamps]]\nsolar = true", "solar needs the voltage input"),
        ("[[clamps]]\n" * 20, "one to three"),
        ('timezone = "Mars/Olympus"', "Mars/Olympus"),
        ('region = "atlantis"', "atlantis"),
        ('name = "a/b#"', "name must be"),
        ("name = 7", "text in quotes"),
        ('board = "pico"', "no board called"),
        ('board = "esp32c3"\n[[clamps]]\npin = 34', "not an ADC1 pin"),
        ('board = "esp32c3"\n[ble]\n' + WIFI, "one radio"),
        ("event_w = 0", "event_w must be"),
        ("[wifi]\npassword = hunter2-secret", "not valid TOML.*line 2"),
        ("#" * 70_000, "too large"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_file(config, text, fault):
    with pytest.raises(MicronilmError, match=f"meter.toml: .*{fault}") as refusal:
        config(text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("text, fault", [("[[clamps]]\npin = 34", "not an ADC1 pin"), (WIFI + "[ble]", "one radio")])
def test_what_the_chip_cannot_do_is_refused(config, text, fault):
    with pytest.raises(MicronilmError, match=fault):
        config(text).settings(load_board("esp32c3"), "node")


@pytest.mark.parametrize(("clamps", "warnings"), [("[[clamps]]\n" * 3, 0), ("[[clamps]]\n" * 4 + "solar = true", 1)])
def test_only_the_last_input_of_a_c3_is_on_its_strapping_pin_and_that_is_said(tmp_path, caplog, clamps, warnings):
    (tmp_path / "meter.toml").write_text(f'board = "esp32c3"\n[voltage]\n{clamps}')
    load_config(tmp_path / "meter.toml").settings(load_board("esp32c3"), "meter")
    assert caplog.text.count("GPIO2 is a strapping pin") == warnings
