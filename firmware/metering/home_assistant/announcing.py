"""Home Assistant's discovery messages."""

import json
import sys

from metering.home_assistant.roll import record, stale_subjects
from metering.home_assistant.subjects import AVAILABILITY, DISABLED, code_of, subjects

if sys.implementation.name != "micropython":
    from collections.abc import Iterator

    from metering._host import MqttClient
    from metering.books import Metering

# Text rather than dicts, whose keys would stay interned. Users' names go in through json.dumps, and in no template.
_CONFIG = (
    '%s"~":"micronilm/%s","name":%s,"uniq_id":"%s-%s","stat_t":"~/%s","val_tpl":"{{%s}}","avty_t":"~/%s",'
    '"dev":{"ids":"micronilm-%s","name":"%s","mdl":"micronilm"},%s}'
)


def announce(
    client: "MqttClient", metering: "Metering", marks: "dict[int, int]", owed: "list[int]", prefix: str, interval_s: int
) -> "Iterator[bool | None]":
    """Each step publishes a message at most: first to remove what is stale, then of a subject that is owed.

    A step gives True if the next must wait until the broker has all that went before.
    """
    view, node = metering.view, metering.view.node
    if view.mode != "mains":  # while the model is unreadable its appliances are missing, not gone
        subject = ""
        for subject in stale_subjects(metering.ledger, marks):
            owed += [code_of(subject)] * (code_of(subject) not in owed)  # if it is still there, it is made again
            is_find = subject.startswith("find-") and subject[5:].isdigit()
            for entity in ("name", "description") if is_find else ("power", "energy", "running", "event"):
                client.publish(f"{prefix}/{_kind(subject, entity, 0)[0]}/{node}/{subject}-{entity}/config", "", True)
                yield None
        if subject:
            yield True  # off the roll, a removal that was lost with the link would never be sent again
        record(metering.ledger.storage, view, marks)
        yield None
    for subject, title, state in subjects(view):
        code = code_of(subject)
        if code in owed:
            start = '{"en":false,' if marks[code] & DISABLED else "{"
            for entity in state:
                component, details = _kind(subject, entity, interval_s)
                name, key = json.dumps(f"{title} {entity}"), f"{subject}-{entity}"
                topic, value = (subject + "/event", "value") if entity == "event" else (subject, "value_json." + entity)
                config = _CONFIG % (start, node, name, node, key, topic, value, AVAILABILITY, node, node, details)
                client.publish(f"{prefix}/{component}/{node}/{key}/config", config, True)
                del config  # the largest thing on a tight heap
                yield None
            owed.remove(code)
    owed.clear()  # of subjects that went before their turn
    client.publish(f"micronilm/{node}/{AVAILABILITY}", "online", True)


def _kind(subject: str, entity: str, interval_s: int) -> "tuple[str, str]":
    expiry = f'"exp_aft":{3 * interval_s + 120}'  # a live value that is no longer reported does not linger
    if entity == "power":
        return "sensor", '"dev_cla":"power","unit_of_meas":"W","stat_cla":"measurement",' + expiry
    if entity == "energy":
        return "sensor", '"dev_cla":"energy","unit_of_meas":"Wh","stat_cla":"total_increasing"'
    if entity == "running":
        return "binary_sensor", '"dev_cla":"running",' + expiry
    if entity == "event":
        return "event", '"evt_typ":["started","finished"]'
    card = '"ent_cat":"diagnostic"'  # the one card on which a text box and a sensor stand side by side
    return ("text", f'"cmd_t":"~/{subject}/set",{card}') if entity == "name" else ("sensor", card)
