"""Reads settings.json, which `deploy` makes from meter.toml. The sampler and the radios check their own sections."""

import json
import os
import re
import sys

if sys.implementation.name != "micropython":
    from typing import Any

    from nilmcore._host import const


_FILE = "settings.json"
VERSION = const(1)
_MOST_BYTES = const(4096)
_MOST_BRACKETS = const(64)  # bounds the nesting, and with it the parser's heap

DEFAULTS = {"version": VERSION, "node": "micronilm", "event_w": 60, "time": {}}


def load(folder: str) -> "dict[str, Any]":
    """The settings, with defaults filled in. The ValueError never quotes the file, which holds secrets."""
    path = folder + "/" + _FILE
    try:
        _require(os.stat(path)[6] <= _MOST_BYTES, "is over 4 KB")
        with open(path, "rb") as stream:
            text = stream.read()
    except OSError:
        raise ValueError(_FILE + " is missing")
    _require(text.count(b"[") + text.count(b"{") <= _MOST_BRACKETS, "has too many sections")
    try:
        stated = json.loads(text.decode())
    except ValueError:
        stated = None
    _require(isinstance(stated, dict), "is damaged")
    _require(stated.get("version") == VERSION, "is from another version of micronilm")
    settings: dict[str, Any] = dict(DEFAULTS)
    settings.update(stated)
    settings.setdefault("measure", {})
    node = settings["node"]
    _require(isinstance(node, str) and len(node) <= 32 and re.match("[-A-Za-z0-9_]+$", node), "has a bad node")
    _require(_all_within([settings["event_w"]], 1, 65535), "has a bad event_w")
    _require(_is_zone(settings["time"]), "has a bad time zone")
    return settings


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(_FILE + " " + fault)


def _all_within(numbers: object, least: int, most: int) -> bool:
    return isinstance(numbers, list) and all(isinstance(n, int) and least <= n <= most for n in numbers)


def _is_zone(zone: object) -> bool:
    if not isinstance(zone, dict):
        return False
    changes, offsets = zone.get("changes", []), zone.get("offsets", [0])
    return _all_within(changes, 0, 1 << 29) and _all_within(offsets, -1440, 1440) and len(offsets) == len(changes) + 1
