"""What is reported over MQTT.

A subject (the mains, an appliance, a find...) has one state topic, `micronilm/NODE/SUBJECT`, that its entities share.
"""

import sys
from binascii import crc32

if sys.implementation.name != "micropython":
    from collections.abc import Iterator
    from typing import Any

    from metering.view import View
    from nilmcore._host import const

AVAILABILITY = "the-meter/availability"
BIRTH_TOPIC = b"homeassistant/status"  # it does not follow the discovery prefix
DISABLED = const(1)  # added to the code of a title
LONGEST_STATE = const(255)  # Home Assistant's limit


def subject_for(key: str) -> str:
    """Any text as a safe topic level. A checksum keeps different names apart, and from our own hyphenated subjects."""
    safe = "".join(c if "a" <= c <= "z" or "0" <= c <= "9" else "_" for c in key.lower())
    return key if safe == key else f"{safe}-{crc32(key.encode()):08x}"


def code_of(text: str) -> int:
    """An even number that stands for a subject or a title, and unlike them takes no heap."""
    return crc32(text.encode()) & 0x3FFFFFFE


def subjects(view: "View") -> "Iterator[tuple[str, str, dict[str, Any]]]":
    """Each subject, with its title and its state. Every key of a state is an entity; "event" has no state."""
    yield "mains", "Mains", {"power": view.mains_w, "energy": view.mains_wh}
    yield "the-meter", "Meter", {"problem": view.problem[:LONGEST_STATE] or "none"}
    if view.grid_wh:
        for flow, watts, wh in zip(("import", "export", "solar"), view.grid_w or (None, None, None), view.grid_wh):
            yield "grid-" + flow, "Solar" if flow == "solar" else "Grid " + flow, {"power": watts, "energy": wh}
    for index, key in enumerate(view.ids):
        state: dict[str, Any] = {"power": view.watts[index], "energy": view.wh[index]}
        if index < view.appliances:
            state["running"] = "ON" if view.runs.is_running(index) else "OFF"
            if view.runs.tells(index):
                state["event"] = None
        yield subject_for(key), view.names[index], state
    for find in view.finds:
        description = f"{find.label}: {find.description}"
        yield f"find-{find.identity}", f"Find {find.identity}", {"name": find.name, "description": description}
