"""The link to the MQTT broker. It carries the board's conversation with Home Assistant, and perhaps the readings."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count

import paho.mqtt.client as paho

from metering.home_assistant import Conversation
from metering.home_assistant.subjects import AVAILABILITY
from micronilm import mqtt
from micronilm.service.alerts.entities import AlertEntities
from micronilm.service.config import Mqtt, Source, tls_context
from micronilm.service.feed import Feed
from micronilm.service.links import Down, Link, Refused
from micronilm.service.sources.health import Health, Witness, witnesses_of
from micronilm.service.sources.payloads import LARGEST_PAYLOAD_BYTES, Payloads
from micronilm.service.state import Notes

_POLL_S = 0.5

Listener = Callable[[bytes, bool], None]  # a payload, and whether it was retained


class Broker(Link):
    def __init__(self, settings: Mqtt, feed: Feed, notes: Notes, *, speaks: bool) -> None:
        """Unless it `speaks` it gives only the alerts, as a board of our name is there already."""
        self._where = f"{settings.host}:{settings.port}"
        super().__init__(f"mqtt {self._where} {settings.uses_tls}", notes, feed.station.view)
        self._settings, self._feed = settings, feed
        self._tls = tls_context(settings.ca_file) if settings.uses_tls else None
        self._speaks = speaks
        self._listeners: dict[str, dict[object, Listener]] = defaultdict(dict)
        self._availability = f"micronilm/{self._view.node}/{AVAILABILITY}"
        self.caught_up.set()

    def listen(self, topic: str, listener: Listener, whose: object = None) -> None:
        """For the mains, now and on each later connection."""
        self._listeners[topic][whose] = listener

    def listen_to(self, source: Source) -> None:
        """For its readings, and for what their devices say of their own health."""
        payloads, signals = Payloads(self._feed), source.signals()
        for series in self._feed.series:
            if series.address not in self._listeners:
                self.listen(series.address, partial(payloads.hear, series.address))
                health, given = Health(self._feed, series.address), signals[series.role].availability
                for witness in witnesses_of(series.address) if given is None else map(Witness, given):
                    self.listen(witness.topic, partial(health.hear, witness), health)

    async def _converse(self) -> None:
        settings, client, station = self._settings, self._new_client(), self._feed.station
        conversation = Conversation(
            _Publisher(client), station.metering, settings.discovery_prefix, settings.interval_s
        )
        client.on_message = _in_this_loop(partial(self._hear, conversation))
        try:
            await self._connect(client)
            self._is_up()
            alerts = AlertEntities(_Publisher(client), station.view.node, settings.discovery_prefix)
            subscribed: set[str] = set()
            while client.is_connected():
                if topics := self._listeners.keys() - subscribed:
                    client.subscribe([(topic, 0) for topic in topics])
                    subscribed |= topics
                    self._feed.mains.regain_link(self._feed.clock.steady_s())
                alerts.speak(station.diary.standing_alerts(), station.owner.home)
                if not self._speaks:
                    alerts.send(station.view.unsent)
                while self._speaks and not station.booking.is_behind and conversation.speak(int(time.monotonic())):
                    pass
                await asyncio.sleep(_POLL_S)
            raise Down(f"lost the broker at {self._where}; check that it runs, and that no other meter has this name")
        finally:
            hurried_s = count(int(time.monotonic()))
            if self._listeners:
                self._feed.mains.lose_link(self._feed.clock.steady_s())
            client.on_message = None
            if self._speaks:
                while client.is_connected() and station.view.unsent and conversation.speak(next(hurried_s)):
                    pass  # or the last events of a replay would wait for the next start
                client.publish(self._availability, "offline", retain=True)  # a clean goodbye sends no will
            await asyncio.to_thread(mqtt.disconnect, client)

    def _new_client(self) -> paho.Client:
        settings = self._settings
        client = mqtt.new_client(
            settings.user, settings.password, client_id=f"micronilm-{self._view.node}" * self._speaks
        )
        if self._speaks:
            client.will_set(self._availability, "offline", retain=True)
        if self._tls:
            client.tls_set_context(self._tls)
        return client

    async def _connect(self, client: paho.Client) -> None:
        settings = self._settings
        try:
            await asyncio.to_thread(mqtt.connect, client, settings.host, settings.port, called=self._feed.called)
        except mqtt.LoginRefused as error:
            raise Refused(str(error)) from None
        except mqtt.Unreachable as error:
            raise Down(str(error)) from None

    def _hear(self, conversation: Conversation, message: paho.MQTTMessage) -> None:
        payload = bytes(message.payload)
        if message.topic in self._listeners:
            for listener in self._listeners[message.topic].values():
                listener(payload, message.retain)
        elif len(payload) <= LARGEST_PAYLOAD_BYTES:
            conversation.hear(int(time.monotonic()), message.topic.encode(), payload, message.retain)


class _Publisher:
    """A paho client, as `metering` wants one."""

    def __init__(self, client: paho.Client) -> None:
        self._client = client

    def publish(self, topic: str | bytes, payload: str, retain: bool) -> None:
        self._client.publish(_text(topic), payload, retain=retain)

    def subscribe(self, *topics: str | bytes) -> None:
        self._client.subscribe([(_text(topic), 0) for topic in topics])


def _text(topic: str | bytes) -> str:
    return topic if isinstance(topic, str) else topic.decode()


def _in_this_loop(handle: Callable[[paho.MQTTMessage], None]) -> paho.CallbackOnMessage:
    """A callback for paho's thread."""
    loop = asyncio.get_running_loop()

    def callback(_client: paho.Client, _user_data: object, message: paho.MQTTMessage) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(handle, message)

    return callback
