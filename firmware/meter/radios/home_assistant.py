"""The conversation with the broker: announce the entities, report their states, take names, and reconnect."""

import json
import sys

from meter.radios.entities import discovery, subjects
from meter.radios.mqtt import Client

if sys.implementation.name != "micropython":
    from collections.abc import Iterator
    from typing import Any

    from meter.radios.wifi import Server
    from meter.view import View
    from nilmcore._host import const

_MESSAGES_PER_POLL = const(4)  # each way: it bounds the time that a poll takes
_LONGEST_RETRY_S = const(60)
_REFUSAL_SHOWN_S = const(60)


class HomeAssistant:
    def __init__(self, server: "Server", node: str, settings: "dict[str, Any]") -> None:
        self.problem = ""
        self._server = server
        self._node = node
        self._settings = settings
        self._root = f"micronilm/{node}/"
        self._prefix = settings["discovery_prefix"] + "/"
        self._client: Client | None = None
        self._retry_s = 1
        self._due_s = 0  # when to connect, or once connected, when to report
        self._layout: int | None = None  # the one that this connection has announced
        self._titles: list[str] = []
        self._subjects: list[bytes] = []
        self._job: Iterator[None] | None = None  # each step of it queues one message
        self._refusal = ("", "", 0)  # the find that was last refused a name, why, and until when to say so

    def poll(self, now_s: int, view: "View | None") -> None:
        if view is None:
            return
        try:
            if self._client:
                self._converse(self._client, now_s, view)
            elif now_s >= self._due_s:
                login = self._settings["user"], self._settings["password"]
                self._client = Client(self._server.open(now_s), now_s, self._node, *login, self._availability())
        except OSError as error:
            self.stop()
            self.problem = f"no link to the broker {self._server.host}: {error}; check [mqtt]"
            self._due_s = now_s + self._retry_s
            self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)
        except MemoryError:
            self.stop()  # a half-done announcement must start again
            raise

    def stop(self) -> None:
        if self._client:
            self._client.close()
        self._client = self._job = self._layout = None

    def _availability(self) -> str:
        return self._root + "the-meter/availability"

    def _converse(self, client: Client, now_s: int, view: "View") -> None:
        for _ in range(_MESSAGES_PER_POLL):
            if not client.flush(now_s):
                break
            message = client.receive(now_s)
            working = client.accepted and self._work(client, now_s, view)
            if message:
                self._handle(client, now_s, view, message)
            elif not working:
                break
        client.check_alive(now_s)

    def _work(self, client: Client, now_s: int, view: "View") -> bool:
        """Queues the next message, if one is due."""
        if self._layout != view.layout or self._titles != view.names:
            self._layout, self._titles = view.layout, view.names
            self._subjects = [subject.encode() for subject, _, _ in subjects(view)]
            self._job = self._announce(client, view)
            self._due_s = now_s
        if self._job is None:
            if now_s < self._due_s:
                return False
            self._due_s = now_s + self._settings["interval_s"]
            self._job = self._report(client, now_s, view)
        try:
            next(self._job)
        except StopIteration:
            self._job = None
        return True

    def _announce(self, client: Client, view: "View") -> "Iterator[None]":
        # Subscribing to our own discovery topics brings back what the broker retains, stale entities included.
        client.subscribe(self._prefix + "status", self._root + "+/set", f"{self._prefix}+/{self._node}/+/config")
        expiry_s = 3 * self._settings["interval_s"] + 2 * _LONGEST_RETRY_S
        for subject, title, state in subjects(view):
            for entity in state:
                topic, config = discovery(self._node, subject, title, entity, expiry_s)
                client.publish(self._prefix + topic, config, True)
                yield
        client.publish(self._availability(), "online", True)
        self.problem = ""
        self._retry_s = 1

    def _report(self, client: Client, now_s: int, view: "View") -> "Iterator[None]":
        refused, reason, until_s = self._refusal
        for subject, _, state in subjects(view):
            if subject == refused and now_s < until_s:
                state["description"] = reason
            client.publish(self._root + subject, json.dumps(state), False)
            yield

    def _handle(self, client: Client, now_s: int, view: "View", message: "tuple[bytes, bytes, bool]") -> None:
        topic, payload, retained = message
        if retained:  # never a name, which would undo a later one at each reconnection
            if view.mode != "mains":  # while the model is unreadable its appliances are missing, not gone
                self._remove_if_stale(client, topic)
        elif topic == f"{self._prefix}status".encode():
            if payload == b"online":
                self._layout = None
        elif topic.endswith(b"/set"):
            for find in view.finds:
                if topic == f"{self._root}find-{find.identity}/set".encode():
                    self._name(now_s, view, find.identity, payload)
                    return

    def _remove_if_stale(self, client: Client, topic: bytes) -> None:
        levels = topic.rsplit(b"/", 4)  # prefix, component, node, subject-entity, "config"
        if levels[::2] != [self._prefix[:-1].encode(), self._node.encode(), b"config"]:
            return
        if levels[3].rsplit(b"-", 1)[0] not in self._subjects:
            client.publish(topic, "", True)

    def _name(self, now_s: int, view: "View", identity: int, name: bytes) -> None:
        self._refusal = ("", "", 0)
        self._due_s = now_s
        try:
            view.name_find(identity, name.decode().strip())
        except ValueError as error:
            self._refusal = (f"find-{identity}", f"Not named: {error}", now_s + _REFUSAL_SHOWN_S)
