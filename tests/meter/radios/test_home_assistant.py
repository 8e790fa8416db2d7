"""The whole firmware against a real mosquitto."""

import json
import re

import pytest

from rigs.broker import PASSWORD, USER, HomeAssistant
from rigs.running import ODD_NAMES, home_with_finds, running, set_up, wait_until

STALE = "homeassistant/sensor/micronilm-test/toaster-power/config"
FOREIGN = "homeassistant/sensor/neighbour/toaster-power/config"


def toml(broker, password=PASSWORD):
    wifi = '[wifi]\nssid = "home"\npassword = "hunter2 wifi"\nntp = ""\n'
    return (
        wifi + f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\nuser = "{USER}"\npassword = {json.dumps(password)}'
    )


def availability(home):
    return home.history("Mains power", "avty_t")


def test_appliances_appear_with_power_energy_and_running(tmp_path, model, broker):
    set_up(tmp_path / "flash", model, toml(broker))
    with HomeAssistant(broker.port) as home, running(tmp_path / "flash") as (board, terminal):
        wait_until(lambda: home.state("kettle running") == "OFF")
        board.plug(2000)
        wait_until(lambda: home.state("kettle running") == "ON")
        assert int(home.state("kettle power")) == pytest.approx(2000, rel=0.05)
        assert int(home.state("Mains power")) == pytest.approx(2150, rel=0.05)
        assert home.state("kettle energy") == "0"  # nothing is published before it is saved
        terminal.type("save")
        assert int(wait_until(lambda: home.state("kettle energy").strip("0") and home.state("kettle energy"))) > 0

        wanted = {"dev_cla": "energy", "stat_cla": "total_increasing", "unit_of_meas": "Wh"}
        assert wanted.items() <= home.entities["kettle energy"].items()
        assert "other energy" in home.entities and "other running" not in home.entities
        assert home.state("Grid export power") == "0" and home.state("Meter problem") == "none"
        assert "Solar power" not in home.entities and "solar_w" not in terminal.reading()["grid"]
        assert all(home.state(f"{name} running") == "OFF" for name in ODD_NAMES)
        assert all(re.fullmatch(r"homeassistant(/[a-z0-9_-]+){3}/config", topic) for topic in home.configs)
        assert len({config["uniq_id"] for config in home.configs.values()}) == len(home.configs)

        wait_until(lambda: terminal.reading()["wh"]["kettle"])
        board.cut_power()
        wait_until(lambda: availability(home)[-2:] == ["offline", "online"])
        reported = len(home.history("kettle energy"))
        wait_until(lambda: len(home.history("kettle energy")) > reported)
        totals = list(map(int, home.history("kettle energy")))
        assert totals == sorted(totals)


def test_a_solar_clamp_adds_its_entities(tmp_path, broker):
    measure = {"clamps": [{"pin": 34}, {"pin": 32, "solar": True}], "voltage": {"pin": 35}}
    set_up(tmp_path / "flash", home_with_finds(), toml(broker), measure=measure)
    with HomeAssistant(broker.port) as home, running(tmp_path / "flash") as (_, terminal):
        wait_until(lambda: home.state("Solar power") == home.state("Solar energy") == "0")
        grid = terminal.reading()["grid"]
    assert grid["import_w"] == pytest.approx(150, abs=20) and grid["solar_w"] == grid["solar_wh"] == 0


def test_it_meters_on_while_the_broker_is_down_and_announces_again(tmp_path, model, broker):
    set_up(tmp_path / "flash", model, toml(broker))
    with running(tmp_path / "flash", clock_set=True) as (_, terminal):
        with HomeAssistant(broker.port) as home:
            wait_until(lambda: home.state("other power"))
            entities = home.entities
            announced = len(availability(home))
            home.publish("homeassistant/status", "online")
            wait_until(lambda: len(availability(home)) > announced)
            assert len(home.messages["homeassistant/sensor/micronilm-test/mains-power/config"]) >= 2
        broker.stop()
        wait_until(lambda: sum("no link" in r.get("problem", "") for r in terminal.messages("reading")) > 20)
        broker.start()
        with HomeAssistant(broker.port) as home:
            wait_until(lambda: home.state("other power"))
            assert home.entities == entities and availability(home)[-1] == "online"
        wait_until(lambda: "problem" not in terminal.reading())
    times = [reading["time"] for reading in terminal.messages("reading")]
    assert len(times) > 0.99 * (times[-1] - times[0])


@pytest.mark.parametrize("model_is_readable", [True, False])
def test_stale_entities_go_unless_the_model_is_unreadable(tmp_path, model, broker, model_is_readable):
    set_up(tmp_path / "flash", model if model_is_readable else model[:-1], toml(broker))
    (tmp_path / "flash/announced.txt").write_text("#1\nmains\ntoaster\n")
    with HomeAssistant(broker.port) as home:
        for topic in STALE, FOREIGN:
            home.publish(topic, json.dumps({"name": topic}), retain=True)
        with running(tmp_path / "flash"):
            wait_until(lambda: len(home.history("other power")) > 2)
        removed = [topic for topic, payloads in home.messages.items() if "" in payloads]
        assert (STALE in removed) == model_is_readable and FOREIGN in home.configs
        assert all("micronilm-test/toaster-" in topic for topic in removed)
        assert ("metering only the mains" in home.state("Meter problem")) != model_is_readable


def test_a_wrong_password_is_explained_and_never_shown(tmp_path, model, broker):
    set_up(tmp_path / "flash", model, toml(broker, "hunter2 wrong"))
    with running(tmp_path / "flash") as (_, terminal):
        wait_until(lambda: "refused the user or password" in terminal.reading().get("problem", ""))
        terminal.type("status")
        (status,) = wait_until(lambda: terminal.messages("reply"))
    assert status["transports"][0]["connected"] and b"hunter2" not in terminal.printed


@pytest.mark.slow
def test_finds_are_named_and_merged_from_their_text_boxes(tmp_path, broker):
    set_up(tmp_path / "flash", home_with_finds(), toml(broker))
    with HomeAssistant(broker.port) as home, running(tmp_path / "flash") as (board, _):
        assert "2.0 kW" in wait_until(lambda: home.state("Find 1 description"))
        assert home.state("Find 1 name") == ""
        for name in ODD_NAMES[:5]:
            home.type_into("Find 1 name", name)
            wait_until(lambda name=name: home.state("Find 1 name") == name and home.state(f"{name} energy"))

        for refused, reason in ("mains", "the meter itself"), ("x" * 5000, "48 bytes"), (b"\xff", "UTF-8"):
            home.type_into("Find 2 name", refused)
            wait_until(lambda reason=reason: reason in home.state("Find 2 description"))
        home.type_into("Find 2 name", b"\xed\xa0\x80")  # MicroPython decodes it, and nothing else can
        wait_until(lambda: "printable" in home.state("Find 2 description"))
        wait_until(lambda: "900 W" in home.state("Find 2 description"))

        home.type_into("Find 3 name", "old", retain=True)
        wait_until(lambda: home.state("Find 3 name") == "old")
        home.type_into("Find 3 name", "lamp")
        home.type_into("Find 2 name", "чайник")
        wait_until(lambda: sum(name.endswith((" running", " name")) for name in home.entities) == 4)
        wait_until(lambda: home.state("lamp power") and home.state("lamp energy") and len(home.entities) == 21)

        def removed():
            return {topic for topic, payloads in list(home.messages.items()) if "" in payloads}

        entities, removals = home.entities, removed()
        board.cut_power()
        wait_until(lambda: availability(home)[-2:] == ["offline", "online"])
        reported = len(home.history("Find 3 name"))
        wait_until(lambda: len(home.history("Find 3 name")) > reported + 1)
        assert (home.state("Find 1 name"), home.state("Find 3 name")) == ("чайник", "lamp")
        assert home.entities == entities
        assert removed() == removals
