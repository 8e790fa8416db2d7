"""The meter's side of one connection to an MQTT broker: it announces the entities, reports, and takes names."""

import json
import sys

from metering.home_assistant.announcing import announce
from metering.home_assistant.naming import take_name
from metering.home_assistant.roll import survey
from metering.home_assistant.subjects import BIRTH_TOPIC, subject_for, subjects

if sys.implementation.name != "micropython":
    from collections.abc import Iterator

    from metering._host import MqttClient
    from metering.books import Metering
    from nilmcore._host import const

_REFUSAL_SHOWN_S = const(60)
_SUBSCRIBING_S = const(3)  # an event is lost on an entity that Home Assistant is still setting up


class Conversation:
    """Make one for each connection. Give `hear` each message, and at each turn call `speak` until it returns False."""

    def __init__(self, client: "MqttClient", metering: "Metering", prefix: str, interval_s: int) -> None:
        self.reported = False
        self._client = client
        self._metering = metering
        self._view = metering.view
        self._prefix = prefix
        self._interval_s = interval_s
        self._due_s = 0  # when to report
        self._events_from_s = 0
        self._layout = 0
        self._names: list[str] | None = None  # the view's, when it was last surveyed
        self._marks: dict[int, int] = {}  # see `survey`
        self._owed: list[int] = []  # the codes of the subjects to announce
        self._announcing: Iterator[bool | None] | None = None  # each step of these two publishes one message
        self._reporting: Iterator[None] | None = None
        self._reports_next = False
        self._refusal: tuple[str, str] | None = None  # the find that was last refused a name, and why
        self._refused_s = 0

    def speak(self, now_s: int) -> bool:
        """Publishes the next message, if one is due. Once the meter is online, states and announcements take turns.

        After a False, let the broker take what was published before calling it again.
        """
        view = self._view
        if self._layout != view.layout or self._names is not view.names:
            self._survey()
            return True
        if view.unsent and not self._announcing and now_s >= self._events_from_s:
            one, event = view.unsent[0]
            self._client.publish(f"micronilm/{view.node}/{subject_for(one)}/event", json.dumps(event), False)
            del view.unsent[0]
            return True
        if not self._reporting and now_s >= self._due_s and (self.reported or not self._announcing):
            self._reporting = self._report(now_s)
            self.reported, self._due_s = True, now_s + self._interval_s
        self._reports_next = not self._reports_next
        job = self._reporting if self._reporting and self._reports_next else self._announcing or self._reporting
        if not job:
            return False
        try:
            return not next(job)
        except StopIteration:
            if job is self._announcing:
                self._announcing, self._due_s = None, now_s  # a new entity has no state yet
                self._events_from_s = now_s + _SUBSCRIBING_S
            else:
                self._reporting = None
        return True

    def hear(self, now_s: int, topic: bytes, payload: bytes, retained: bool) -> None:
        if retained:  # never taken for a name, which would undo a later one at each reconnection
            return
        if topic.endswith(b"/set"):
            self._refusal = take_name(self._metering, topic, payload)
            self._refused_s = self._due_s = now_s
        elif topic == BIRTH_TOPIC and payload == b"online":
            self._owed[:] = list(self._marks)
            self._names = None

    def _survey(self) -> None:
        view, marks, owed = self._view, self._marks, self._owed
        if not marks:
            self._client.subscribe(BIRTH_TOPIC, f"micronilm/{view.node}/+/set")
        if self._layout != view.layout:  # a report under way would lose its place
            self._reporting, self._due_s = None, 0
        self._layout, self._names = view.layout, view.names
        if survey(view, marks, owed) or owed or self._announcing:
            self._announcing = None  # it may hold a copy of the same code
            self._announcing = announce(self._client, self._metering, marks, owed, self._prefix, self._interval_s)

    def _report(self, now_s: int) -> "Iterator[None]":
        for subject, _, state in subjects(self._view):
            state.pop("event", None)
            if self._refusal and subject == self._refusal[0] and now_s < self._refused_s + _REFUSAL_SHOWN_S:
                state["description"] = self._refusal[1]
            self._client.publish(f"micronilm/{self._view.node}/{subject}", json.dumps(state), False)
            yield
