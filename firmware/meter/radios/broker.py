"""Keeps a connection to the MQTT broker, for the conversation with Home Assistant and for the owner's requests."""

import sys

from meter.heap import drop_overlays
from meter.radios.mqtt import Client
from meter.radios.remote import serve
from metering.home_assistant import Conversation

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.radios.wifi import Server
    from metering.books import Metering
    from nilmcore._host import const

_MESSAGES_PER_POLL = const(12)  # more than a socket holds; the limit leaves time for all else in a flood
_MOST_REQUESTS = const(3)  # that wait for their turn. The owner will send any others again
_LONGEST_RETRY_S = const(60)


class Owner:
    """What lasts from one of the owner's requests to the next (formats/remote.md)."""

    def __init__(self, topic: bytes, key: bytes) -> None:
        self.topic, self.key = topic, key
        self.challenge, self.expires_s = b"", 0


class Broker:
    def __init__(self, server: "Server", login: "tuple[str, str, str, str]", prefix: str, interval_s: int) -> None:
        self.problem = ""
        self.reached = False  # it has announced the entities, at any time since the start
        self.diversion = ""  # on trial: the one topic to which all is published, so that it leaves no mark
        self.owner: Owner | None = None  # with a key for `--remote`
        self.board: Any = None  # what the owner's requests act on
        self._server = server
        self._login = login
        self._prefix = prefix
        self._interval_s = interval_s
        self._client: Client | None = None
        self._conversation: Conversation | None = None
        self._requests: list[bytes] | None = None  # None until it has subscribed to them
        self._retry_s = 1
        self._due_s = 0  # when to connect

    def poll(self, now_s: int, metering: "Metering | None") -> None:
        try:
            if self._client and self._conversation:
                self._listen(self._client, self._conversation, now_s)
                self._speak(self._client, self._conversation, now_s)
                self._client.flush(now_s)
            elif metering and now_s >= self._due_s:
                self._client = Client(self._server.open(now_s), self._login, self.diversion)
                self._conversation = Conversation(self._client, metering, self._prefix, self._interval_s)
        except (OSError, MemoryError) as error:
            self.stop()
            self.problem = f"no link to the broker {self._server.host}: {error}"
            self._due_s = now_s + self._retry_s
            self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)

    def stop(self) -> None:
        if self._client:
            self._client.close()
        self._client = self._conversation = self._requests = None

    def _listen(self, client: Client, conversation: Conversation, now_s: int) -> None:
        """Requests are read even while they must wait, since in the socket each would hold a buffer of the radio's."""
        for _ in range(_MESSAGES_PER_POLL):
            message = client.receive(now_s)
            if not message:
                return
            if not self.owner or message[0] != self.owner.topic:
                return conversation.hear(now_s, *message)  # one a poll, as a name takes a save
            if self._requests is not None and len(self._requests) < _MOST_REQUESTS:
                self._requests.append(message[1])

    def _speak(self, client: Client, conversation: Conversation, now_s: int) -> None:
        if client.has_room() and self.owner and not self.diversion:
            if self._requests is None:
                self._requests = []
                return client.subscribe(self.owner.topic)  # by itself, so that few answers come at once
            if self._requests:
                conversation.speak(now_s)  # by turns, or a long download would silence the states
                drop_overlays()
                return serve(client, self.owner, self.board, self._requests.pop(0), now_s)
        while client.has_room() and conversation.speak(now_s):
            drop_overlays()
        if conversation.reported:
            self.problem, self._retry_s, self.reached = "", 1, True
