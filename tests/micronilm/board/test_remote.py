"""`--remote`, between the real command line and the real firmware, through a real mosquitto."""

import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count

import paho.mqtt.client as paho
import pandas as pd
import pytest

import micronilm
from micronilm.board import remote
from micronilm.board.backup import Backup
from micronilm.board.calibrate import calibrate
from micronilm.board.deploy import deploy
from micronilm.board.link import Link
from micronilm.board.payload import Payload
from micronilm.board.radios.keys import key_folder
from micronilm.board.radios.sealed import BoardKey, Part, keep_key, keys_for
from micronilm.board.routes import ThroughBroker, route_to
from micronilm.errors import MicronilmError
from micronilm.simulator.batch import play
from micronilm.simulator.feeds import Feed
from micronilm.simulator.flash import active_slot, provision
from micronilm.simulator.port import SimulatedBoard
from rigs.broker import PASSWORD, USER, HomeAssistant
from rigs.running import home_with_finds, wait_until
from support import GOLDEN

HOUSE = pd.DataFrame({"time": [1_700_000_000], "mains": [150]})
IN, OUT = "micronilm/simulated/remote/in", "micronilm/simulated/remote/out"


@pytest.fixture(autouse=True)
def private_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def config(tmp_path, broker):
    mqtt = f'host = "127.0.0.1"\nport = {broker.port}\nuser = "{USER}"\npassword = {json.dumps(PASSWORD)}'
    wifi = 'ssid = "home"\npassword = "right password"\nntp = ""'
    (path := tmp_path / "meter.toml").write_text(f'name = "house"\n[voltage]\n[wifi]\n{wifi}\n[mqtt]\n{mqtt}\n')
    return path


@pytest.fixture
def flash(micropython, tmp_path, config):
    """As `simulate --config` sets it up."""
    provision(tmp_path / "flash", HOUSE, Payload.parse(home_with_finds(), "home"), config, None)
    return tmp_path / "flash"


@pytest.fixture
def board(flash):
    with SimulatedBoard(flash, HOUSE, speed=30, clock_set=True) as board, drained(board):
        yield board


@contextmanager
def drained(board):
    """Nobody is on the cable, and an unread terminal would slow the simulation."""
    board._show = lambda printed: None
    yield


class Bystander:
    """Another user of the broker, with no key."""

    def __init__(self, broker):
        self.heard = defaultdict(list)
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.username_pw_set(USER, PASSWORD)
        client.on_message = lambda _, __, message: self.heard[message.topic].append(message.payload)
        client.connect("127.0.0.1", broker.port)
        client.subscribe("micronilm/#")
        client.loop_start()
        wait_until(lambda: self.heard["micronilm/simulated/mains"])

    def send(self, *messages):
        for message in messages:
            sending = self._client.publish(IN, message, qos=1)
        sending.wait_for_publish(30)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()


def names_on(link):
    return {find["id"]: find["name"] for find in link.ask("finds")["finds"]}


def settings_on(flash):
    return json.loads((flash / active_slot(flash) / "settings.json").read_text())


@pytest.mark.slow
def test_the_commands_work_as_over_usb(board, config, cli, tmp_path):
    where = "--remote", "--config", config
    assert cli("name", 1, "чайник", *where).stdout == "Find 1 is now чайник\n"
    cli("forget", 2, *where)
    lines = cli("monitor", "--json", "--seconds", 2, *where).stdout.splitlines()
    assert [set(json.loads(line)["watts"]) >= {"чайник", "other"} for line in lines] == [True, True]
    cli("backup", "-o", tmp_path / "house.zip", *where)
    assert "чайник".encode() in Backup.load(tmp_path / "house.zip").stored["finds.nilm"]
    assert [path.stat().st_mode & 0o777 for path in key_folder().iterdir()] == [0o600]


def test_calibrate_sees_the_load(board, config, monkeypatch):
    def switch(text, *_):
        board.plug(2000 if "ON now" in text else 0)

    monkeypatch.setattr("micronilm.board.calibrate._log.info", switch)
    monkeypatch.setattr(remote, "_POLL_S", 0.02)
    with ThroughBroker.of(config).console() as link:
        assert calibrate(link, 2200, 120).clamps[0].gain == pytest.approx(1.1, abs=0.03)


@pytest.mark.slow
def test_only_a_fresh_whole_request_of_the_owners_changes_anything(board, broker, config):
    with ThroughBroker.of(config).console() as link, closing(Bystander(broker)) as bystander:
        link.ask("name 1 first secret")
        link.ask("name 1 second secret")
        wait_until(lambda: len(bystander.heard[OUT]) >= 2)
        recorded = bystander.heard[IN] + bystander.heard[OUT]
        assert not any(b"secret" in message or b"name" in message for message in recorded)
        (key,) = keys_for("house")
        _, fresh = key.seal(link._challenge, b"forget 1")
        altered = [fresh[:at] + bytes([fresh[at] ^ 1]) + fresh[at + 1 :] for at in range(len(fresh))]
        torn = [fresh[:size] for size in range(len(fresh))]
        _, oversized = key.seal(link._challenge, b"forget 1" + b" " * 600)
        _, forged = BoardKey("simulated", bytes(16)).seal(link._challenge, b"forget 1")
        bystander.send(*altered, *torn, oversized, forged, fresh + b"x", bytes(300_000), *recorded)
        assert link.ask("finds", 120) and names_on(link)[1] == "second secret"

        _, held_back = key.seal(link._challenge, b"forget 1")
        states = len(bystander.heard["micronilm/simulated/mains"])
        wait_until(lambda: len(bystander.heard["micronilm/simulated/mains"]) > states + 14)  # over two minutes
        bystander.send(held_back)
        assert names_on(link)[1] == "second secret"

        _, held_back = key.seal(link._challenge, b"forget 1")
        board.cut_power()
        wait_until(lambda: b"offline" in bystander.heard["micronilm/simulated/the-meter/availability"][-2:])
        wait_until(lambda: bystander.heard["micronilm/simulated/the-meter/availability"][-1] == b"online")
        bystander.send(held_back, *recorded)
        assert names_on(link)[1] == "second secret"
        nonces = [message[1:14] for message in set(bystander.heard[OUT])]
        assert len(set(nonces)) == len(bystander.heard[OUT])


def test_a_replayed_request_cannot_take_a_part_out_of_the_reply(monkeypatch):
    """The board answers a replay as stale, with a first and last part that has no text."""
    link = object.__new__(remote.RemoteLink)
    link._keys, nonces = [None], iter([b"first", b"second"])
    parts = iter(
        [
            Part(b"first", b"", 1, False, b'"name": "kettle", '),
            Part(b"first", b"", 0, True, b""),
            Part(b"first", b"", 2, True, b'"id": 2}'),
            Part(b"second", b"", 0, True, b'{"id": 1}'),
        ]
    )
    monkeypatch.setattr(link, "_send", lambda *_: next(nonces))
    monkeypatch.setattr(link, "_parts", lambda _: ((None, part) for part in parts))
    assert link.exchange("finds", 60) == {"id": 1}


def test_a_flood_costs_no_reading(flash, broker):
    with SimulatedBoard(flash, HOUSE, speed=30, clock_set=True) as board, Link(board.port) as link:
        link.next_reading(60)
        with closing(Bystander(broker)) as bystander:
            bystander.send(*[b"\1" + bytes(540)] * 600)
            first = link.ask("status")["time"]
            times_s = [link.next_reading()["time"] for _ in range(40)]
    assert times_s[0] >= first and times_s[-1] - times_s[0] == 39 and not bystander.heard[OUT]


@pytest.mark.slow
def test_a_board_with_no_key_takes_nothing_until_a_usb_deploy(flash, config, monkeypatch):
    settings = settings_on(flash)
    del settings["mqtt"]["key"]
    (flash / "slot_a/settings.json").write_text(json.dumps(settings))
    with SimulatedBoard(flash, HOUSE, speed=30) as board:
        with monkeypatch.context() as patch, pytest.raises(MicronilmError, match="simulated does not answer"):
            patch.setattr(remote, "LONGEST_STALL_S", 3)
            ThroughBroker.of(config).console()
        deploy(config=config, port=board.port)
        with drained(board), ThroughBroker.of(config).console() as link:
            assert link.ask("status")["slot"] == "slot_b"


@pytest.mark.slow
def test_a_wrong_wifi_password_is_undone(board, config):
    before = settings_on(board.flash)
    config.write_text(config.read_text().replace("right password", "wrong password"))
    with pytest.raises(MicronilmError, match="went back.*did not reach the broker: cannot join Wi-Fi"):
        deploy(config=config, remote=True)
    assert settings_on(board.flash) == before


@pytest.mark.slow
def test_a_trial_says_all_that_the_release_will_and_leaves_no_mark(board, broker, config):
    with closing(Bystander(broker)) as bystander, HomeAssistant(broker.port) as home:
        wait_until(lambda: home.state("other power"))
        deploy(GOLDEN / "paper_v1.nilm", config, remote=True)
        rehearsed = bystander.heard["micronilm/simulated/the-meter/trial"]
        configs = {json.loads(text)["uniq_id"] for text in rehearsed if b"uniq_id" in text}
        wait_until(lambda: {config["uniq_id"] for config in list(home.configs.values())} == configs)
        new = [topic for topic in list(home.configs) if "/fridge-" in topic]
        assert new and all(len(home.messages[topic]) == 1 for topic in new)


@pytest.mark.slow
def test_an_update_outlasts_the_loss_of_every_message_the_broker_and_the_power(board, broker, config, monkeypatch):
    """Of each call, the first request and the first reply are lost. The firmware is all new, as it is now linked."""
    send, exchange, calls, losing = remote.RemoteLink._send, remote.RemoteLink.exchange, count(), []

    wait_s = [1]
    monkeypatch.setattr(remote, "resend_waits_s", lambda: (wait_s[0] for _ in count()))

    def lossy_send(self, key, line):
        match losing and losing.pop():
            case "request":
                nonce = b"lost"
            case "reply":
                send(self, key, line)
                nonce = b"unheard"
            case _:
                wait_s[0] = 1
                return send(self, key, line)
        wait_s[0] = 0
        return nonce

    def troubled_exchange(self, line, timeout_s):
        losing[:] = ["reply", "request"] * line.startswith("[")
        if (call := next(calls)) in (40, 300):
            broker.stop()
            broker.start()
        elif call == 200:
            board.cut_power()
        return exchange(self, line, timeout_s)

    board.plug(9000)
    with ThroughBroker.of(config).console() as link:
        saved_wh = wait_until(lambda: link.ask("save")["mains_wh"])
    key = settings_on(board.flash)["mqtt"]["key"]
    monkeypatch.setattr(remote.RemoteLink, "_send", lossy_send)
    monkeypatch.setattr(remote.RemoteLink, "exchange", troubled_exchange)
    meter = deploy(GOLDEN / "paper_v1.nilm", config, remote=True)
    assert (meter.mode, meter.problem) == ("model", "") and next(calls) > 300
    assert settings_on(board.flash)["mqtt"]["key"] == key and active_slot(board.flash) == "slot_b"
    with ThroughBroker.of(config).console() as link:
        assert link.ask("save")["mains_wh"] > saved_wh


@pytest.mark.slow
def test_a_week_then_record_compile_and_deploy_name_the_appliances(micropython, config, cli, tmp_path):
    house, flash = micronilm.simulate_home(days=7)[["time", "mains"]], tmp_path / "flash"
    provision(flash, house, None, config, None)
    settings = flash / "slot_a/settings.json"
    online = settings.read_text()
    settings.write_text(
        json.dumps({key: part for key, part in json.loads(online).items() if key not in ("wifi", "mqtt")})
    )
    for line in play(house, flash, feed=Feed.WATTS):  # far faster than a broker could follow
        last_line = line
    settings.write_text(online)
    where, table, model = ("--remote", "--config", config), tmp_path / "home.csv", tmp_path / "home.nilm"
    end_s = int(house["time"].iloc[-1])
    with SimulatedBoard(flash, HOUSE.assign(time=end_s + 600), speed=30) as board, drained(board):
        cli("record", "--stored", "-o", table, *where)
        week = micronilm.read_table(table).query("time <= @end_s")
        assert week["mains"].sum() / 360 == pytest.approx(json.loads(last_line)["wh"]["mains"], rel=0.005)
        cli("compile", table, "-o", model, timeout=900)
        cli("deploy", model, *where, timeout=900)
        cli("name", "kettle", "tea urn", *where)
        (line,) = cli("monitor", "--json", "--seconds", 1, *where).stdout.splitlines()
    assert {"fridge", "tea urn"} <= set(json.loads(line)["watts"])


@pytest.mark.slow
def test_a_run_through_a_table_goes_on_after_an_update(flash, config):
    lines = play(pd.DataFrame({"time": range(0, 86_400, 6), "mains": 150}) + [1_700_000_000, 0], flash, speed=30)

    def read_until_the_model_has_passed():
        starts = (line for line in map(json.loads, filter(bytes.strip, lines)) if line["type"] == "start")
        return [next(starts)["mode"] for _ in range(3)]

    with ThreadPoolExecutor() as pool, closing(lines):
        modes = pool.submit(read_until_the_model_has_passed)
        assert deploy(GOLDEN / "paper_v1.nilm", config, remote=True).mode == "model"
        assert modes.result() == ["discovery", "model", "model"]


def test_each_mistake_has_its_message(config, broker, tmp_path):
    def refused(fault, *route):
        with pytest.raises(MicronilmError, match=fault):
            route_to(*route).console()

    refused("add --config", None, True, None)
    refused("add --remote", None, False, config)
    refused("not both", "/dev/null", True, config)
    refused("no key for house", None, True, config)
    keep_key({"node": "house", "mqtt": {"key": "00" * 16}}, "house")
    (key_folder() / "torn.remote").write_text("{")
    text = config.read_text()
    config.write_text(text.replace("hunter", "gatherer"))
    refused("refused us.*mqtt.password", None, True, config)
    config.write_text(text.replace('name = "house"', ""))
    for node in "micronilm_aaaaaa", "micronilm_bbbbbb":
        keep_key({"node": node, "mqtt": {"key": "00" * 16}}, None)
    refused("could mean micronilm_aaaaaa or micronilm_bbbbbb", None, True, config)
    config.write_text(text)
    broker.stop()
    refused("cannot reach the broker", None, True, config)
    with pytest.raises(MicronilmError, match="--new-key over USB"):
        deploy(config=config, new_key=True, remote=True)
