"""The command, with standard input and a real mosquitto."""

import json
import stat
import subprocess
import sys
import time

import pytest

from micronilm import mqtt
from micronilm.service.sources.health import witnesses_of
from micronilm.service.station import SAVE_INTERVAL_S
from rigs.broker import PASSWORD, USER, HomeAssistant
from rigs.running import wait_until
from rigs.service import START_S, mqtt_section, parts
from support import need
from tools.service.kills import kill_often
from tools.service.process import STDIN, Served, free_port

TOPIC = '[source]\ntopic = "tele/meter"\nkey = ["ENERGY.L1", "ENERGY.L2"]\nunit = "kW"\n'


def refusal(served):
    with served:
        assert served.process.wait(120) == 1
    assert served.log.startswith("micronilm: ") and served.log.count("\n") == 1 and "hunter" not in served.log
    return served.log


def test_a_replay_is_metered_and_stored_in_private(tmp_path):
    (tmp_path / "state").mkdir(0o755)
    with Served(tmp_path) as served:
        served.write(["time,mains", f"{START_S},1000", f"{START_S + 1800},3000", f"{START_S + 3600},0"])
        assert served.finish() == 0
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (served.state, *served.state.rglob("*"))} == {0}
    with parts(served.state) as service:
        assert service.view.mains_wh == pytest.approx(2000, abs=1) and service.station.history.known_s() == 3600


@pytest.mark.slow
def test_what_is_wrong_at_the_start_gets_one_message(tmp_path, broker):
    assert "refused us" in refusal(Served(tmp_path, TOPIC + mqtt_section(broker, "hunter3")))
    assert "cannot reach" in refusal(Served(tmp_path, f'{TOPIC}[mqtt]\nhost = "127.0.0.1"\nport = {free_port()}'))
    assert "mqtt.port" in refusal(Served(tmp_path, TOPIC + mqtt_section(broker) + "tls = true"))
    assert "'cheap'" in refusal(Served(tmp_path, STDIN + '[report]\nprice = 0.3\nrates = ["cheap"]'))
    (tmp_path / "notes.csv").write_text("nothing\nof,use\n")
    assert "notes.csv" in refusal(Served(tmp_path, STDIN, "--history", tmp_path / "notes.csv"))
    with parts(tmp_path / "state"):
        assert "another meter" in refusal(Served(tmp_path))


@pytest.mark.slow
def test_a_topic_is_metered_through_a_restart_of_the_broker_and_a_kill(tmp_path, broker):
    def send_until(home, holds):
        while not holds():
            assert served.process.poll() is None and time.monotonic() < deadline, served.log
            home.publish("tele/meter", json.dumps({"ENERGY": {"L1": 3.0, "L2": 0.6}}))
            time.sleep(0.5)

    served, deadline = Served(tmp_path, f'name = "house"\n{TOPIC}{mqtt_section(broker)}'), time.monotonic() + 300
    with served:
        with HomeAssistant(broker.port) as home:
            send_until(home, lambda: home.state("Mains power") == "3600")
            began_s = time.monotonic()
            assert home.entities["Mains energy"]["~"] == "micronilm/house"
        broker.stop()
        served.until(lambda now: "broker" in now["problem"])
        broker.start()
        with HomeAssistant(broker.port) as home:
            send_until(home, lambda: int(home.state("Mains energy") or 0) > 5 and home.state("Meter problem") == "none")
            published_wh, used_wh = int(home.state("Mains energy")), time.monotonic() - began_s  # 1 Wh a second
            served.process.kill()
            wait_until(lambda: home.history("Mains power", "avty_t")[-1] == "offline")
    assert PASSWORD not in served.log
    broker.stop()
    with served:  # a broker that has worked before is waited for
        assert served.until(lambda now: "cannot reach" in now["problem"])["mains_wh"] >= published_wh
        assert served.until()["mains_wh"] >= used_wh - SAVE_INTERVAL_S - 1
        broker.start()
        served.until(lambda now: "broker" not in now["problem"])
    assert served.process.returncode == 0


@pytest.mark.parametrize(
    ("topic", "will"),
    [
        ("tele/meter/SENSOR", "tele/meter/LWT"),
        ("shellies/shellyem3-1/emeter/0/power", "shellies/shellyem3-1/online"),
        ("home/shellypro3em/status/em:0", "home/shellypro3em/online"),
        ("shellypro3em/events/rpc", "shellypro3em/online"),
        ("p1/sensor/power/state", "p1/status"),
        ("zigbee2mqtt/hall/meter", "zigbee2mqtt/hall/meter/availability"),
    ],
)
def test_each_firmwares_word_on_its_health_is_found_by_its_topic(topic, will):
    assert witnesses_of(topic)[0] == (will, True)


def test_a_last_will_ends_a_held_value_at_once(tmp_path, broker):
    meter = mqtt.new_client(USER, PASSWORD)
    meter.will_set("zigbee2mqtt/bridge/state", '{"state": "offline"}', retain=True)
    mqtt.connect(meter, "127.0.0.1", broker.port)
    meter.publish("zigbee2mqtt/meter/availability", '{"state": "online"}', qos=1, retain=True).wait_for_publish()
    with Served(tmp_path, f'[source]\ntopic = "zigbee2mqtt/meter"\nkey = "power"\n{mqtt_section(broker)}') as served:
        served.until(lambda now: meter.publish("zigbee2mqtt/meter", '{"power": 2200}') and now["mains"] == 2200, 60)
        meter.loop_stop()
        meter.socket().close()  # as in a power cut
        now = served.until(lambda now: now["mains"] is None, 20)
        assert now["is_late"] and now["parts"]["other"]["watts"] is None


@pytest.mark.slow
def test_a_broker_with_tls_must_be_trusted(tmp_path, broker):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run([need("openssl"), *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with (tmp_path / "mosquitto.conf").open("a") as config:
        config.write(f"certfile {certificate}\nkeyfile {key}\n")
    broker.stop()
    broker.start()
    assert "not trusted" in refusal(Served(tmp_path, TOPIC + mqtt_section(broker) + "tls = true"))
    assert "mqtt.tls" in refusal(Served(tmp_path, TOPIC + mqtt_section(broker)))
    with Served(tmp_path, f'{TOPIC}{mqtt_section(broker)}ca_file = "{certificate}"') as served:
        served.until(lambda _: "The page is at" in served.log)


def test_a_job_whose_service_was_killed_before_it_spoke_ends_quietly():
    job = subprocess.run([sys.executable, "-m", "micronilm.service.jobs"], input=b"", capture_output=True)
    assert not job.stderr


@pytest.mark.slow
def test_kills_at_random_moments_lower_no_total(learned_folder):
    assert kill_often(Served(learned_folder), 6).kills == 6
