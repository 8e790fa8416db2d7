"""Runs Home Assistant's core on loopback, with no frontend, until its standard input closes.

This is a script for the Python of install.py. Its argument is JSON: the `folder` to keep everything in, the `port` to
serve, the `mqtt` integration's settings or null, and any `automations`. It prints an owner's token once started.
It adds two websocket commands, for what otherwise takes real time: `rig/record` and `rig/compile_statistics`.
"""
# mypy: disable-error-code="import-not-found"

import asyncio
import json
import logging
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import MappingProxyType
from typing import Any

from homeassistant import auth, bootstrap, config_entries, core, core_config, loader, setup
from homeassistant.components import websocket_api
from homeassistant.components.http import config as http_config
from homeassistant.components.network import util as network_util
from homeassistant.components.recorder.tasks import StatisticsTask, SynchronizeTask
from homeassistant.helpers import recorder

_LOOPBACK = "127.0.0.1"
_STATISTICS_S = 300
_INTEGRATIONS = [
    "homeassistant",
    "http",
    "auth",
    "recorder",
    "api",
    "websocket_api",
    "config",
    "sensor",
    "history",
    "energy",
]


async def main(folder: str, port: int, mqtt: dict[str, Any] | None, automations: list[Any]) -> None:
    hass = await _boot(folder, port)
    if mqtt:
        await _add_mqtt(hass, mqtt)
    for name in ("persistent_notification", "automation") if automations else ():
        assert await setup.async_setup_component(hass, name, {"automation": automations}), f"{name} did not start"
    _add_commands(hass)
    await hass.async_start()
    print(await _token(hass), flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await hass.async_stop()


async def _boot(folder: str, port: int) -> Any:
    """What Home Assistant's bootstrap does, without the many integrations that it always loads."""
    network_util.async_get_source_ip = lambda target_ip: _LOOPBACK  # it would look for a route to the internet
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    config: dict[str, Any] = {"recorder": {"commit_interval": 1, "auto_purge": False}}
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    assert await bootstrap.async_load_base_functionality(hass)
    await core_config.async_process_ha_core_config(hass, {"time_zone": "UTC"})
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    store = await http_config.async_get_and_load_store(hass)
    await store.async_set_pending(http_config.HTTP_STORAGE_SCHEMA({"server_host": _LOOPBACK, "server_port": port}))
    if store.pending:
        await store.async_promote_pending()
    recorder.async_initialize_recorder(hass)
    for name in _INTEGRATIONS:
        assert await setup.async_setup_component(hass, name, config), f"{name} did not start"
    return hass


async def _add_mqtt(hass: Any, settings: dict[str, Any]) -> None:
    if hass.config_entries.async_entries("mqtt"):
        assert await setup.async_setup_component(hass, "mqtt", {})
        return
    entry = config_entries.ConfigEntry(
        domain="mqtt",
        title="MQTT",
        data=settings,
        options={},
        source=config_entries.SOURCE_USER,
        version=2,
        minor_version=1,
        unique_id=None,
        discovery_keys=MappingProxyType({}),
        subentries_data=None,
    )
    await hass.config_entries.async_add(entry)


async def _token(hass: Any) -> str:
    kept = Path(hass.config.path("token"))
    if not kept.exists():
        owner = await hass.auth.async_create_user("Owner", group_ids=["system-admin"])
        refresh_token = await hass.auth.async_create_refresh_token(
            owner,
            client_name="tests",
            token_type=auth.models.TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN,
            access_token_expiration=timedelta(days=365),
        )
        kept.write_text(hass.auth.async_create_access_token(refresh_token))
    return kept.read_text()


def _add_commands(hass: Any) -> None:
    commands = [
        (_record, {"type": "rig/record", "entity_id": str, "readings": list, "attributes": dict}),
        (_compile_statistics, {"type": "rig/compile_statistics", "since_s": int}),
    ]
    for command, schema in commands:
        handler = websocket_api.websocket_command(schema)(websocket_api.async_response(command))
        websocket_api.async_register_command(hass, handler)


async def _record(hass: Any, connection: Any, message: dict[str, Any]) -> None:
    for unix_s, state in message["readings"]:
        hass.states.async_set(message["entity_id"], state, message["attributes"], timestamp=unix_s)
    await _answer_when_stored(hass, connection, message)


async def _compile_statistics(hass: Any, connection: Any, message: dict[str, Any]) -> None:
    first_s = message["since_s"] // _STATISTICS_S * _STATISTICS_S
    for start_s in range(first_s, int(time.time()) + 1, _STATISTICS_S):
        recorder.get_instance(hass).queue_task(StatisticsTask(datetime.fromtimestamp(start_s, UTC), False))
    await _answer_when_stored(hass, connection, message)


async def _answer_when_stored(hass: Any, connection: Any, message: dict[str, Any]) -> None:
    stored = hass.loop.create_future()
    recorder.get_instance(hass).queue_task(SynchronizeTask(stored))
    await stored
    connection.send_result(message["id"])


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    logging.getLogger("aiohttp_fast_zlib").setLevel(logging.ERROR)  # it would like a faster zlib
    asyncio.run(main(**json.loads(sys.argv[1])))
