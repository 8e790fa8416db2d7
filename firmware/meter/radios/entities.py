"""What Home Assistant is told: the entities, their discovery messages and their states.

A subject (the mains, an appliance, a find...) has one state topic, `micronilm/NODE/SUBJECT`, that its entities share.
"""

import json
import sys
from binascii import crc32

from nilmcore.limits import MOST_NAME_BYTES

if sys.implementation.name != "micropython":
    from collections.abc import Iterator
    from typing import Any

    from meter.view import View
    from nilmcore._host import const

_LONGEST_STATE = const(255)  # Home Assistant's limit
_GRID = (("grid-import", "Grid import"), ("grid-export", "Grid export"), ("grid-solar", "Solar"))


def subject_for(key: str) -> str:
    """Any text as a safe topic level. A checksum keeps different names apart, and from our own hyphenated subjects."""
    safe = "".join(c if "a" <= c <= "z" or "0" <= c <= "9" else "_" for c in key.lower())
    return key if safe == key else f"{safe}-{crc32(key.encode()):08x}"


def subjects(view: "View") -> "Iterator[tuple[str, str, dict[str, Any]]]":
    """Each subject, with its title and its state. Every key of a state is an entity."""
    yield "mains", "Mains", {"power": view.mains_w, "energy": view.mains_wh}
    yield "the-meter", "Meter", {"problem": view.problem[:_LONGEST_STATE] or "none"}
    if view.grid_wh:
        for (subject, title), watts, wh in zip(_GRID, view.grid_w or (None, None, None), view.grid_wh):
            yield subject, title, {"power": watts, "energy": wh}
    for index, key in enumerate(view.keys):
        state: dict[str, Any] = {"power": view.watts[index], "energy": view.wh[index]}
        if index < view.appliances:
            state["running"] = "ON" if view.running[index] else "OFF"
        yield subject_for(key), view.names[index], state
    for find in view.finds:
        description = f"{find.label}: {find.description}"
        yield f"find-{find.identity}", f"Find {find.identity}", {"name": find.name, "description": description}


def discovery(node: str, subject: str, title: str, entity: str, expiry_s: int) -> "tuple[str, str]":
    """An entity's discovery topic, less the prefix, and its message. Users' text goes in no template."""
    component = "sensor"
    config: dict[str, Any] = {
        "~": "micronilm/" + node,
        "name": f"{title} {entity}",
        "uniq_id": f"{node}-{subject}-{entity}",
        "stat_t": "~/" + subject,
        "val_tpl": "{{value_json." + entity + "}}",
        "avty_t": "~/the-meter/availability",
        "dev": {"ids": "micronilm-" + node, "name": node, "mdl": "micronilm"},
    }
    if entity == "power":
        config.update(dev_cla=entity, unit_of_meas="W", stat_cla="measurement", exp_aft=expiry_s)
    elif entity == "energy":
        config.update(dev_cla=entity, unit_of_meas="Wh", stat_cla="total_increasing")
    elif entity == "running":
        component = "binary_sensor"
        config.update(dev_cla=entity, exp_aft=expiry_s)
    else:
        config.update(ent_cat="diagnostic")  # the one card on which a text box and a sensor stand side by side
        if entity == "name":
            component = "text"
            config.update(cmd_t=f"~/{subject}/set", max=MOST_NAME_BYTES)
    return f"{component}/{node}/{subject}-{entity}/config", json.dumps(config)
