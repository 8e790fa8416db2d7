"""The add-on's start script and options, with a stand-in for the supervisor in front of Home Assistant's own core."""

import asyncio
import json
import re
import runpy
import subprocess
import sys
import time
from pathlib import Path

import aiohttp
import pytest
import yaml
from aiohttp import web
from aiohttp.test_utils import TestServer

from micronilm import MicronilmError
from micronilm.service.config import config_of
from micronilm.service.readings.series import Role, Series
from micronilm.service.state import WORK
from rigs.broker import PASSWORD, USER
from rigs.home_assistant import HomeAssistantCore
from rigs.running import wait_until
from tools.service.process import STDIN, Served

ADD_ON = Path(__file__).parents[3] / "packaging" / "home-assistant" / "micronilm"
MANIFEST = yaml.safe_load((ADD_ON / "config.yaml").read_text())
TOKEN = "the-supervisors-token"


def test_the_manifest_and_the_image_agree():
    command = json.loads(re.search(r"^CMD (.*)", (ADD_ON / "Dockerfile").read_text().replace("\\\n", ""), re.M)[1])
    assert command[command.index("--port") + 1] == str(MANIFEST["ingress_port"]) and "--ingress" in command
    required = {name for name, kind in MANIFEST["schema"].items() if not str(kind).endswith("?")}
    assert MANIFEST["options"].keys() == required and "ports" not in MANIFEST


def test_a_backup_copies_no_database_while_it_is_written():
    assert MANIFEST["backup"] == "cold" and f"*/state/{WORK}" in MANIFEST["backup_exclude"]


def test_the_add_ons_problems_name_only_options_that_it_has():
    names = runpy.run_path(ADD_ON / "start.py")["_NAMES"]
    entities = {"source": {"entity": "sensor.a"}, "home_assistant": {"url": "http://host", "token": "a"}}
    called = config_of(entities, names).called
    settings = {
        "source.invert",
        "source.battery.invert",
        *(Series(role).setting(end) for role in Role for end in ("", "unit")),
    }
    assert {called(setting) for setting in settings} <= MANIFEST["schema"].keys()
    assert "." not in called("mqtt.host", "mqtt.port", "home_assistant.url", "home_assistant.token")
    with pytest.raises(MicronilmError, match="^solar_entity must be an entity"):
        config_of(entities | {"source": {"entity": "sensor.a", "solar": {"entity": "PV"}}}, names)


@pytest.mark.slow
def test_the_unit_starts_it_again_after_a_crash_but_not_after_a_refusal(tmp_path):
    unit = ADD_ON.parents[1] / "micronilm.service"
    [final] = re.findall(r"^RestartPreventExitStatus=(\d+)$", unit.read_text(), re.M)
    with Served(tmp_path, STDIN + "unit = 7") as refused:
        assert refused.finish() == int(final)
    crashing = "from micronilm.service import running; from micronilm.cli.main import main; running.serve = abs; main()"
    crashed = subprocess.run([sys.executable, "-c", crashing, *Served(tmp_path).command[3:]], capture_output=True)
    assert crashed.returncode not in (0, int(final)) and b"Traceback" in crashed.stderr


def supervisor(home, broker):
    """It takes its own token, and gives Home Assistant another."""

    async def mqtt(request):
        assert request.headers["Authorization"] == f"Bearer {TOKEN}"
        if not broker:
            return web.json_response({"result": "error", "message": "Service not enabled"}, status=400)
        data = {"host": "127.0.0.1", "port": broker.port, "ssl": False, "username": USER, "password": PASSWORD}
        return web.json_response({"result": "ok", "data": data})

    async def relay(source, target):
        async for message in source:
            await target.send_str(message.data.replace(TOKEN, home.token))
        await target.close()

    async def core(request):
        await (ours := web.WebSocketResponse()).prepare(request)
        async with aiohttp.ClientSession() as session, session.ws_connect(home.url + "/api/websocket") as theirs:
            await asyncio.gather(relay(ours, theirs), relay(theirs, ours), return_exceptions=True)
        return ours

    app = web.Application()
    app.add_routes([web.get("/services/mqtt", mqtt), web.get("/core/websocket", core)])
    return TestServer(app)


def image(folder, supervisor_url="http://127.0.0.1:1"):
    served = Served(folder)
    place = {"data": folder, "supervisor": supervisor_url, "listen": "127.0.0.1", "port": served.port}
    served.command = [sys.executable, ADD_ON / "start.py", "--ingress=127.0.0.1"]
    served.command += (f"--{flag}={value}" for flag, value in place.items())
    return served


def test_with_no_supervisor_it_is_a_container_whose_page_wants_its_token(tmp_path):
    with image(tmp_path) as served:
        served.wait_for_the_link()
        assert [served.ask("/setup/status", **login)[0] for login in ({"Authorization": ""}, {})] == [401, 200]


@pytest.mark.slow
def test_it_starts_from_its_page_with_no_broker_or_from_its_options(tmp_path, broker, monkeypatch):
    def with_no_option(served):
        (tmp_path / "options.json").write_text(json.dumps(MANIFEST["options"]))
        with served:
            wait_until(lambda: "No meter is set up yet" in served.log)
            assert "sensor.l2" in served.ask("/setup/proposal", {})[1]
            served.say("setup/approve", roles={"grid": ["sensor.l2"]})
            served.until(lambda now: now["mains"] == 20)

    def with_options(served):
        options = {"name": "flat", "power_entities": ["sensor.l1", "sensor.l2"], "solar_entity": "sensor.pv"}
        options |= {"plugs": [{"name": "tv", "entity": "sensor.l2"}], "price": 0.3, "currency": "€"}
        options |= {"rates": ["00:00-07:00=0.1"], "standing_charge": 0.5, "solar_unit": "W"}
        options |= {"battery_entity": "sensor.battery", "invert_battery": True}
        options |= {"price_entity": "sensor.price", "vat": 20, "export_price": 0.05}
        assert options.keys() <= MANIFEST["schema"].keys()
        (tmp_path / "options.json").write_text(json.dumps(options))
        with served:
            served.until(lambda now: now["mains"] == 220)
            wait_until(lambda: home.state("sensor.flat_solar_power") == "800")
            assert served.ask("/", Host="home.example")[0] == 200
        kept = b"".join(path.read_bytes() for path in served.state.rglob("*") if path.is_file()) + served.log.encode()
        assert TOKEN.encode() not in kept and b"hunter2" not in kept

    async def run():
        for use, offered in (with_no_option, None), (with_options, broker):
            async with supervisor(home, offered) as server:
                await asyncio.to_thread(use, image(tmp_path, f"http://127.0.0.1:{server.port}"))

    monkeypatch.setenv("SUPERVISOR_TOKEN", TOKEN)
    with HomeAssistantCore(tmp_path / "home", broker) as home:
        for entity, watts in ("sensor.l1", -500), ("sensor.l2", 20), ("sensor.pv", 800), ("sensor.battery", 100):
            home.record(entity, [(time.time(), watts)], unit_of_measurement="W")
        home.record("sensor.price", [(time.time(), 0.2)], unit_of_measurement="EUR/kWh")
        asyncio.run(run())
