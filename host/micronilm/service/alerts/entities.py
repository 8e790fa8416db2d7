"""Home Assistant's entities for the alerts: a sensor for each sort, and one event. A board has none of these."""

import json
import time
from collections.abc import Sequence
from typing import Any

from metering._host import MqttClient
from metering.home_assistant.subjects import AVAILABILITY
from micronilm.home.appliances import Home
from micronilm.service.alerts.words import sentence
from micronilm.service.told import ALERTS, BASE_LOAD, LEFT_ON, STOPPED, Alert

_TITLES = {STOPPED: "Fridge stopped", LEFT_ON: "Left on", BASE_LOAD: "Base load risen"}
_STATE = "{{ 'ON' if value_json.%s else 'OFF' }}"
_ATTRIBUTES = "{{ {'words': value_json.%s} | tojson }}"
_SUBSCRIBING_S = 3  # an event is lost on an entity that Home Assistant is still setting up


class AlertEntities:
    """Make one for each connection. States are retained, as they change so seldom."""

    def __init__(self, client: MqttClient, node: str, prefix: str) -> None:
        self._client, self._node, self._prefix = client, node, prefix
        self._reported, self._events_from_s = "", time.monotonic() + _SUBSCRIBING_S

    def speak(self, standing: Sequence[Alert], home: Home) -> None:
        if not self._reported:
            self._announce()
        words = {name: " ".join(sentence(one, home) for one in standing if one.alert == name) for name in _TITLES}
        if (states := json.dumps(words)) != self._reported:
            self._client.publish(f"micronilm/{self._node}/the-alerts", states, True)
            self._reported = states

    def send(self, unsent: list[tuple[str, dict[str, Any]]]) -> None:
        """For when there is no `Conversation` to do so."""
        while unsent and time.monotonic() >= self._events_from_s:
            self._client.publish(f"micronilm/{self._node}/{ALERTS}/event", json.dumps(unsent.pop(0)[1]), False)

    def _announce(self) -> None:
        for alert, title in _TITLES.items():
            sensor = {"stat_t": "~/the-alerts", "val_tpl": _STATE % alert}
            words = {"json_attr_t": "~/the-alerts", "json_attr_tpl": _ATTRIBUTES % alert}
            self._configure("binary_sensor", alert, {"name": title, "dev_cla": "problem", **sensor, **words})
        self._configure("event", "event", {"name": "Alert", "stat_t": f"~/{ALERTS}/event", "evt_typ": [*_TITLES]})

    def _configure(self, component: str, entity: str, details: dict[str, object]) -> None:
        node, key = self._node, f"the-alerts-{entity}"
        config = {"~": f"micronilm/{node}", "uniq_id": f"{node}-{key}", "avty_t": f"~/{AVAILABILITY}", **details}
        config["dev"] = {"ids": f"micronilm-{node}", "name": node, "mdl": "micronilm"}
        self._client.publish(f"{self._prefix}/{component}/{node}/{key}/config", json.dumps(config), True)
