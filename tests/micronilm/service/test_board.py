"""The real firmware as the source, on USB and through a real mosquitto."""

import json
import struct
from array import array
from types import SimpleNamespace

import pandas as pd
import pytest

from micronilm.board.link import BoardRefusal
from micronilm.service.history import MAINS, History
from micronilm.service.jobs.send import rename_all
from micronilm.simulator.flash import active_slot, provision
from micronilm.simulator.port import SimulatedBoard
from rigs.broker import HomeAssistant
from rigs.running import wait_until
from rigs.service import START_S, mqtt_section
from tools.service.kills import stored
from tools.service.process import Served

PAST_HOUR = START_S // 3600 + 240  # after the history that was learned from
HOUSE = pd.DataFrame({"time": [(PAST_HOUR + 4) * 3600], "mains": [150]})


@pytest.fixture(autouse=True)
def private_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def flash_with_a_past(folder, config):
    """In its three hours, each 10 s has a watt more than the last."""
    provision(folder / "flash", HOUSE, None, config, None)
    records = (
        struct.pack("<BBHI30H", 1, 1, number, PAST_HOUR * 3600 + 300 * number, *range(30 * number, 30 * number + 30))
        for number in range(36)
    )
    (folder / "flash/history").mkdir()
    (folder / "flash/history/000000").write_bytes(b"".join(records))
    return folder / "flash"


def has_the_past(served):
    watts = History(served.state / "history.sqlite").read(MAINS, [PAST_HOUR, PAST_HOUR + 1, PAST_HOUR + 2])
    return list(array("H", watts)) == [second // 10 for second in range(3 * 3600)]


def send(served, flash):
    served.until(lambda now: now["can_send"])
    served.say("send")
    assert served.until(lambda now: now["can_send"])["sent"] == "The board has this model."
    slot = flash / active_slot(flash)
    assert (slot / "model.nilm").read_bytes() == (served.state / "model.nilm").read_bytes()
    return json.loads((slot / "settings.json").read_text())


@pytest.mark.slow
def test_a_board_on_usb_is_metered_gives_its_past_and_is_sent_the_model(micropython, learned_folder):
    (learned_folder / "meter.toml").write_text("event_w = 77\n[voltage]")
    flash = flash_with_a_past(learned_folder, learned_folder / "meter.toml")
    with (
        SimulatedBoard(flash, HOUSE, speed=10, clock_set=True) as board,
        Served(learned_folder, f'[source]\nboard = "{board.port}"') as served,
    ):
        served.until(lambda now: now["mains"] == pytest.approx(150, abs=15) and has_the_past(served))
        assert send(served, flash)["event_w"] == 77
        board.plug(2000)
        served.until(lambda now: now["mains"] == pytest.approx(2150, rel=0.05))


@pytest.mark.slow
def test_a_board_in_its_box_fills_gaps_takes_models_and_keeps_its_entities(micropython, learned_folder, broker):
    def latest_s():
        return json.loads((served.state / "serve.json").read_text())["recorded"]["board simulated"][1]

    wifi = '[wifi]\nssid = "home"\nntp = ""\n'
    served = Served(
        learned_folder, f'name = "house"\n[voltage]\n{wifi}{mqtt_section(broker)}[source]\nboard = "remote"'
    )
    with served:
        assert served.process.wait(120) == 1 and "no key for house" in served.log and served.log.count("\n") == 1
    flash = flash_with_a_past(learned_folder, learned_folder / "serve.toml")
    with SimulatedBoard(flash, HOUSE, speed=20, clock_set=True) as board, HomeAssistant(broker.port) as home:
        board._show = lambda printed: None  # nobody is on the cable
        with served:
            served.until(lambda now: now["mains"] == pytest.approx(150, abs=15) and has_the_past(served))
            assert send(served, flash)["wifi"]["ssid"] == "home"
            kettle_id = wait_until(lambda: home.entities.get("kettle energy"))["uniq_id"]
            served.say("name", appliance="kettle", name="Tea")
            served.until(lambda now: now["sent"] == "This model is newer than the board's.")
            send(served, flash)
            assert wait_until(lambda: home.entities.get("Tea energy"))["uniq_id"] == kettle_id
        stopped_s = latest_s()
        with served:
            served.until(lambda now: not now["status"].startswith("Reading"))
        ours = [topic for topic in home.messages if "house" in topic]
        assert latest_s() > stopped_s and ours and all("the-alerts" in topic for topic in ours)
    hours = list(range(stopped_s // 3600, latest_s() // 3600 + 1))
    gap = array("H", History(served.state / "history.sqlite").read(MAINS, hours))[stopped_s % 3600 :]
    assert gap[latest_s() - stopped_s] == pytest.approx(150, abs=15)


@pytest.mark.slow
def test_what_a_board_kept_while_the_service_was_stopped_is_booked_once(micropython, tmp_path):
    (tmp_path / "meter.toml").write_text("[voltage]")
    flash, served = flash_with_a_past(tmp_path, tmp_path / "meter.toml"), Served(tmp_path)
    with served:  # it ran until the last of the board's three hours began
        served.write(f"{(PAST_HOUR + 2) * 3600 - before_s},3600" for before_s in (100, 0))
        assert served.finish() == 0
    with SimulatedBoard(flash, HOUSE, speed=10, clock_set=True) as board:
        served.configure(f'[source]\nboard = "{board.port}"')
        for _ in range(2):
            with served:
                served.until(lambda now: now["mains_wh"] > 900 and not now["status"].startswith("Reading"))
            assert sum(stored(served.state)[0].values()) == pytest.approx(100 + 900, abs=30)


def test_a_name_waits_for_another_to_move():
    def ask(command):
        name, new_name = command.removeprefix("rename ").split(" -> ")
        if new_name in names:
            raise BoardRefusal("it has a total of its own")
        names[names.index(name)] = new_name

    names = ["fridge", "freezer", "a", "b"]
    rename_all(SimpleNamespace(ask=ask), {"fridge": "freezer", "freezer": "old freezer", "a": "b", "b": "a"})
    assert names == ["freezer", "old freezer", "a", "b"]
