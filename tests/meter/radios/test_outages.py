"""The firmware on MicroPython, with a virtual clock and a network in memory."""

import json
from pathlib import Path

import pytest

from micronilm import simulate_home
from micronilm.board.link import Link
from micronilm.board.ports import LONGEST_STALL_S
from micronilm.simulator.port import SimulatedBoard
from rigs.running import set_up, wait_until
from tools.outages import meter_through

RIG = f"""
import sys, json
sys.path.append({str(Path(__file__).parents[3] / "tools" / "board")!r})
from radio_rig import SETTINGS, Rig
"""
DAY_S = 86400


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outage", "problem"),
    [
        ("broker = 'silent'", "does not answer"),
        ("broker = 'unreachable'", "does not answer"),
        ("broker = 'refusing'", "ECONNRESET"),
        ("wifi_up = False", "cannot join Wi-Fi"),
        ("dns_up = False; rig.network.broker = 'unreachable'", "does not answer"),
    ],
)
def test_a_day_long_outage_blocks_for_under_one_percent_and_heals(run_micropython, outage, problem):
    script = f"""
SETTINGS["wifi"]["ntp"] = "time.invalid"
rig = Rig()
rig.run(30)
rig.network.{outage}
blocked_ms = rig.run({DAY_S}, 1)
problem = rig.wifi.problem
rig.network.wifi_up, rig.network.dns_up, rig.network.broker = True, True, "up"
topics = []
rig.network.on_publish = lambda topic, payload: topics.append(topic.decode())
rig.run(90)
print(json.dumps([blocked_ms, problem, topics, rig.network.open_sockets]))
"""
    blocked_ms, said, topics, open_sockets = json.loads(run_micropython(RIG + script))
    assert blocked_ms < 0.01 * DAY_S * 1000
    assert problem in said and "secret" not in said
    assert {"homeassistant/sensor/meter/mains-power/config", "micronilm/meter/mains"} <= set(topics)
    assert open_sockets <= 2


@pytest.mark.parametrize("outage", ["silent broker", "no DNS"])
def test_an_outage_costs_the_whole_meter_under_one_percent_of_the_energy(micropython, outage):
    house = simulate_home(days=1, period_s=1).iloc[6 * 3600 : 10 * 3600]
    _, last = meter_through(outage, house)
    assert "no link to the broker" in last["problem"]
    assert last["wh"]["mains"] == pytest.approx(house["mains"].sum() / 3600, rel=0.01)


def test_a_slow_broker_is_reached_at_its_old_address_while_dns_is_down(run_micropython):
    script = """
rig = Rig()
rig.run(30)
rig.network.dns_up, rig.network.broker = False, "unreachable"
lost = rig.network.connection
while rig.network.connection is lost:
    rig.run(1)
first_try = rig.network.connection
rig.run(5)
rig.network.broker = "up"
rig.run(5)
print(rig.network.connection is first_try and not rig.wifi.problem)
"""
    assert run_micropython(RIG + script) == "True\n"


def test_the_host_outwaits_the_look_ups_of_local_names(run_micropython):
    script = """
SETTINGS["wifi"]["ntp"] = SETTINGS["mqtt"]["host"] = "homeassistant.local"
rig = Rig()
rig.network.dns_up = False
print(max(rig.run(1, 1) for _ in range(20)))
"""
    assert 26_000 <= int(run_micropython(RIG + script)) < 1000 * (LONGEST_STALL_S - 2)


def test_the_longest_names_and_the_most_appliances_are_reported(run_micropython):
    script = """
from binascii import crc32
rig = Rig()
names = ["%02d" % n + "ж" * 23 for n in range(32)] + ["other"]
rig.view.arrange(names, names, 32)
rig.view.show_totals({name: 10**10 for name in names}, [])
topics = set()
rig.network.on_publish = lambda topic, payload: topics.add(crc32(topic))
rig.run(16)  # a discovery message for each poll
print(len(topics), repr(rig.wifi.problem))
"""
    subjects, entities = 32 + 5, 3 * 32 + 9  # with the mains, other, the meter and two finds
    assert run_micropython(RIG + script, heap="128K") == f"{subjects + entities + 1} ''\n"


def test_nothing_more_is_written_until_the_broker_has_answered_one_segment(run_micropython):
    script = """
rig = Rig()
rig.run(30)
connection, write, sizes = rig.network.connection, rig.network.connection.write, []
connection.write = lambda data: sizes.append(len(data)) or write(data)
connection.replies += b"\\x30\\x1c\\0\\x14homeassistant/statusonline"
rig.network.broker = "silent"
rig.run(30)
print(json.dumps(sizes))
"""
    (size,) = json.loads(run_micropython(RIG + script))
    assert 300 < size <= 1440


@pytest.mark.parametrize("key", [None, "00" * 16])
def test_a_find_that_goes_while_the_link_is_dead_has_its_entities_removed_when_it_is_back(run_micropython, key):
    script = f"""
import io
from fuzz_mqtt import publish_packet
class Flash(dict):
    def read(self, name):
        return name in self and io.BytesIO(self[name])
    def replace(self, name, *pieces):
        self[name] = b"".join(pieces)
if {key!r}:
    SETTINGS["mqtt"]["key"] = {key!r}
rig = Rig()
rig.ledger.storage = Flash()
rig.run(35)
rig.network.broker = "silent"
rig.network.connection.replies += publish_packet(b"micronilm/meter/remote/in", b"?", False) * 2
rig.view.finds.pop()
rig.view.arrange(rig.view.ids, list(rig.view.names), 2)
rig.run(90)
removed = []
rig.network.on_publish = lambda topic, payload: payload or removed.append(topic.split(b"/")[3].decode())
rig.network.broker = "up"
rig.run(90)
print(json.dumps([removed, b"find-9" in rig.ledger.storage["announced.txt"]]))
"""
    assert json.loads(run_micropython(RIG + script)) == [["find-9-name", "find-9-description"], False]


def test_states_go_on_while_the_owner_fetches_one_long_reply_after_another(run_micropython):
    script = """
from fuzz_mqtt import publish_packet
class Remote:
    def serve(client, *_):
        for part in b"aaaz":
            client.publish(b"out", bytes([part]) * 250, False)
sys.modules["meter.radios.remote"] = Remote
rig = Rig(dict(SETTINGS, mqtt=dict(SETTINGS["mqtt"], key="00" * 16)))
rig.run(30)
topics = []
def hear(topic, payload):
    topics.append(topic)
    if payload.endswith(b"z"):
        rig.network.connection.replies += publish_packet(b"micronilm/meter/remote/in", b"more", False)
rig.network.on_publish = hear
hear(b"", b"z")
rig.run(60)
print(topics.count(b"out") > 400, topics.count(b"micronilm/meter/mains"))
"""
    assert run_micropython(RIG + script) == "True 6\n"


def test_wifi_is_joined_afresh_each_minute_that_it_is_down(run_micropython):
    script = "rig = Rig()\nrig.run(600)\nrig.network.wifi_up = False\nrig.run(310)\nprint(rig.network.joins)"
    assert run_micropython(RIG + script) == "6\n"


def test_a_radio_that_is_not_in_use_is_not_loaded(run_micropython):
    loaded = run_micropython(RIG + "del SETTINGS['mqtt']\nRig()\nprint(sorted(sys.modules))")
    assert "radios.wifi" in loaded and not any(f"radios.{name}" in loaded for name in ("mqtt", "ntp", "ble", "sealing"))


def test_a_second_network_takes_turns_with_the_first(micropython, tmp_path):
    toml = '[wifi]\nssid = "old"\npassword = "wrong password"\nsecond_ssid = "new"\nntp = ""'
    set_up(tmp_path / "flash", None, toml)
    with SimulatedBoard(tmp_path / "flash", speed=100) as board, Link(board.port) as link:
        link.next_reading(60)
        wait_until(lambda: link.ask("status")["transports"][0]["connected"])
        assert link.ask("status")["uptime_s"] >= 60
