"""The conversation on CPython, with a broker that only remembers."""

import json

import pytest

from meter import flash
from metering import ledger_reader
from metering.books import Metering
from metering.engine import Engine
from metering.home_assistant import Conversation
from metering.view import View
from nilmcore.discovery.finds import Find


class Broker:
    def __init__(self):
        self.retained, self.sent = {}, []

    def publish(self, topic, payload, retain):
        topic = topic if isinstance(topic, str) else topic.decode()
        self.sent.append((topic, payload))
        if retain and topic.endswith("config"):
            self.retained[topic] = payload

    def subscribe(self, *topics):
        assert not any("config" in str(topic) for topic in topics)  # they would come all at once

    def converse(self, conversation, now_s=0):
        self.sent = []
        while conversation.speak(now_s) or conversation.speak(now_s):
            pass
        return [(topic.split("/")[3], bool(payload)) for topic, payload in self.sent if topic.endswith("config")]

    def disabled(self):
        return {topic.split("/")[3] for topic, config in self.retained.items() if config and "en" in json.loads(config)}


def model(*names):
    engine = Engine([*names, "other"])
    engine.mode, engine.appliances = "model", len(names)
    return engine


def discovery(*finds):
    """Each find is its name, the confidence of its suggestion, and its share of the energy."""
    engine = model(*(name or f"find_{number}" for number, (name, _, _) in enumerate(finds, 1)))
    blank = Find(*[0] * len(Find._fields))
    engine.mode, engine.finds = (
        "discovery",
        [
            blank._replace(identity=number, name=name, confidence=confidence, description="1 kW", percent=share)
            for number, (name, confidence, share) in enumerate(finds, 1)
        ],
    )
    return engine


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def started(engine, broker):
        metering = Metering(View("m", "real"), ledger_reader.resume(flash)[0], engine, 1)
        metering.save()
        conversation = Conversation(broker, metering, "homeassistant", 10)
        broker.converse(conversation)
        return metering, conversation

    return started


def test_a_renamed_appliance_alone_is_announced_again_under_its_old_id(start):
    broker = Broker()
    metering, conversation = start(model("fridge", "kettle"), broker)
    for second in range(10):
        metering.tick(3600, second)
    metering.rename("fridge", "Kühl")
    assert broker.converse(conversation) == [(f"fridge-{entity}", True) for entity in ("power", "energy", "running")]
    retained = dict(broker.retained)
    assert "K\\u00fchl energy" in retained["homeassistant/sensor/m/fridge-energy/config"]
    for names in ("fridge", "kettle"), ("kettle", "Kühl"):  # the same model, and one compiled with the new name
        assert start(model(*names), broker)[0].view.reading()["wh"]["Kühl"] == 10
        assert broker.retained == retained


@pytest.mark.parametrize(("name", "new_name"), [("oven", "x"), ("other", "x"), ("fridge", "kettle"), ("fridge", "")])
def test_a_rename_that_would_lose_a_total_is_refused(start, name, new_name):
    metering, _ = start(model("fridge", "kettle"), Broker())
    with pytest.raises(ValueError):
        metering.rename(name, new_name)
    assert metering.view.names == ["fridge", "kettle", "other"]


def test_states_go_on_while_everything_is_announced_again(start):
    broker = Broker()
    _, conversation = start(model(*"abcdefgh"), broker)
    conversation.hear(10, b"homeassistant/status", b"online", False)
    assert len(broker.converse(conversation, 10)) == len(broker.retained)
    assert sum(topic.startswith("micronilm/") for topic, _ in broker.sent[:21]) == 11  # all of them, by turns


@pytest.mark.parametrize("restart", [False, True])
def test_a_small_unknown_find_is_disabled_until_it_is_named(start, restart):
    broker, others = Broker(), [("", 0, 12), ("", 70, 1), ("lamp", 0, 1)]
    metering, conversation = start(discovery(("", 0, 0), *others), broker)
    hidden = {"find_1-power", "find_1-energy", "find_1-running", "find-1-name", "find-1-description"}
    topics = set(broker.retained)
    assert broker.disabled() == hidden
    if restart:
        start(discovery(("pump", 0, 1), *others), broker)
    else:
        metering.switch_to(discovery(("pump", 0, 1), *others))
        assert {entity for entity, _ in broker.converse(conversation)} == {*hidden, "find_1-event"}
    assert {topic.split("/")[3] for topic, payload in broker.sent if not payload} == {*hidden, "find_1-event"}
    assert not broker.disabled() and {topic for topic, config in broker.retained.items() if config} == topics


def test_an_event_waits_for_its_entity_and_outlasts_a_connection(start):
    broker, telling = Broker(), model("washer")
    metering, conversation = start(model("washer"), broker)
    assert "washer-event" not in entities(broker)
    telling.run_rules, telling.watts[0] = (25, 1, 60, 1), 2000
    metering.switch_to(telling)
    for second in range(20):
        metering.tick(2000, second)
        metering.events()
    assert ("washer-event", True) in broker.converse(conversation)
    assert not any(topic.endswith("/event") for topic, _ in broker.sent)
    conversation, events = Conversation(broker, metering, "homeassistant", 10), []
    for now_s in range(30):
        broker.converse(conversation, now_s)
        events += [message for message in broker.sent if message[0].endswith("/event")]
    assert events == [("micronilm/m/washer/event", '{"event_type": "started"}')]


def entities(broker):
    return {topic.split("/")[3] for topic, config in broker.retained.items() if config}


@pytest.mark.parametrize("roll", [None, b"", b"#2\n", b"\xff" * 500])
def test_without_a_roll_the_totals_tell_which_entities_are_stale(start, tmp_path, roll):
    broker = Broker()
    metering, _ = start(discovery(("", 70, 9), ("Hot tub", 0, 9)), broker)
    metering.ledger.wh[3:5] = 5, 5
    metering.save()
    (tmp_path / "announced.txt").unlink()
    if roll is not None:
        (tmp_path / "announced.txt").write_bytes(roll)
    start(model("fridge"), broker)
    assert {entity.rpartition("-")[0] for entity in entities(broker)} == {"mains", "the-meter", "fridge", "other"}


def test_a_subject_that_never_had_a_total_is_removed_once_and_a_damaged_line_never(start, tmp_path):
    broker = Broker()
    start(model("fridge", "kettle"), broker)
    assert (tmp_path / "announced.txt").read_text() == "#1\nmains\nthe-meter\nfridge\nkettle\nother\n"
    with (tmp_path / "announced.txt").open("ab") as stream:
        stream.write(b"a/#\n\n!\n\xff\n")
    for removed in ["kettle-power", "kettle-energy", "kettle-running", "kettle-event"], []:
        start(model("fridge"), broker)
        assert [topic.split("/")[3] for topic, payload in broker.sent if not payload] == removed


def test_an_engines_problem_is_reported_from_the_next_save(start):
    broker = Broker()
    metering, conversation = start(model("fridge"), broker)
    metering.engine.problem = "the fridge has gone"
    metering.save()
    broker.converse(conversation, 10)
    assert ("micronilm/m/the-meter", '{"problem": "the fridge has gone"}') in broker.sent
