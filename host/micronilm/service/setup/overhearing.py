"""Listens to a broker while the set-up page is open, so that a meter can be chosen from what it really sends."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

import paho.mqtt.client as paho

from micronilm import mqtt
from micronilm.service.config import Mqtt, tls_context
from micronilm.service.sources.payloads import LARGEST_PAYLOAD_BYTES, likelihood, numbers_in

_MOST_TOPICS, _MOST_OFFERED = 2000, 50


class Heard(NamedTuple):
    topic: str
    key: str
    value: float
    unit: str | None


class Overhearing:
    def __init__(self, settings: Mqtt) -> None:
        self._settings = settings
        self._client = mqtt.new_client(settings.user, settings.password)
        self._client.on_message = self._hear
        self._latest: dict[str, list[Heard]] = {}

    async def start(self, topics: str, called: Callable[..., str]) -> None:
        settings, client = self._settings, self._client
        if settings.uses_tls:
            client.tls_set_context(tls_context(settings.ca_file))
        try:
            await asyncio.to_thread(mqtt.connect, client, settings.host, settings.port, called=called)
            client.subscribe(topics)
        except BaseException:
            await self.stop()
            raise

    async def stop(self) -> None:
        await asyncio.to_thread(mqtt.disconnect, self._client)

    def likeliest(self) -> list[Heard]:
        heard = (each for numbers in [*self._latest.values()] for each in numbers)
        return sorted(heard, key=_rank)[:_MOST_OFFERED]

    def _hear(self, _client: paho.Client, _user_data: object, message: paho.MQTTMessage) -> None:
        topic, payload = message.topic, bytes(message.payload)
        is_no_meter = topic.startswith(("micronilm/", f"{self._settings.discovery_prefix}/"))
        has_room = len(payload) <= LARGEST_PAYLOAD_BYTES and (topic in self._latest or len(self._latest) < _MOST_TOPICS)
        if has_room and not is_no_meter and (numbers := [Heard(topic, *each) for each in numbers_in(payload)]):
            self._latest[topic] = sorted(numbers, key=_rank)[:_MOST_OFFERED]


def _rank(heard: Heard) -> tuple[int, str, str]:
    return -likelihood(heard.key or heard.topic), heard.topic, heard.key
