"""A real mosquitto for the bench, and a client of it that plays Home Assistant."""

import socket
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

_PATIENCE_S = 120


def wait_until(holds: Callable[[], object], shown_if_not: object) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    while not holds():
        assert time.monotonic() < deadline, shown_if_not
        time.sleep(0.01)


class Broker:
    def __init__(self, folder: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        login = {"host": "127.0.0.1", "port": self.port, "user": "", "password": ""}
        self.settings: dict[str, Any] = {
            "wifi": {"ssid": "home", "password": "", "ntp": "127.0.0.1", "ntp_port": self.port},
            "mqtt": login | {"discovery_prefix": "homeassistant", "interval_s": 10, "key": "00" * 16},
        }
        self._config = folder / "mosquitto.conf"
        listener = f"listener {self.port} 127.0.0.1\nallow_anonymous true\n"
        self._config.write_text(listener + "log_type none\nset_tcp_nodelay true\n")  # its time is not the board's
        self._heard: Counter[str] = Counter()
        self._client = paho.Client(CallbackAPIVersion.VERSION2)

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(["mosquitto", "-c", self._config])
        wait_until(self._is_listening, "mosquitto did not start")
        client, heard = self._client, self._heard
        client.on_subscribe = lambda *_: heard.update(["subscribed"])
        client.on_message = lambda _, __, one: heard.update(
            ["online" if one.payload == b"online" else one.topic.rpartition("/")[2]]
        )
        client.connect("127.0.0.1", self.port)
        client.subscribe("micronilm/#")
        client.loop_start()
        wait_until(lambda: heard["subscribed"], "mosquitto does not answer")
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()
        self._process.terminate()
        self._process.wait()

    def publish(self, topic: str, payload: bytes) -> None:
        """Returns once the broker has it."""
        self._client.publish(topic, payload, qos=1).wait_for_publish(_PATIENCE_S)

    def forget_what_was_heard(self) -> None:
        self._heard.clear()

    def await_announcement(self) -> None:
        """One since the last call, and then a whole report. A board that said nothing would be measured too small."""
        heard = self._heard
        wait_until(lambda: heard["online"], "the board did not announce itself")
        heard.clear()
        wait_until(lambda: heard["mains"] > 1, "the board did not report")

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
