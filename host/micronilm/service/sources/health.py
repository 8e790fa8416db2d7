"""What devices say of their own health over MQTT: a last will, or a topic of availability."""

import json
from contextlib import suppress
from typing import NamedTuple

from micronilm.service.feed import Feed

_ONLINE, _OFFLINE = ("online", "true", "connected", "1"), ("offline", "false", "disconnected", "lost", "0")
_LONGEST_BYTES = 256


class Witness(NamedTuple):
    topic: str
    vouches: bool = True  # otherwise it is only a bridge, whose being online says nothing of the device


def witnesses_of(topic: str) -> list[Witness]:
    """Where the usual firmwares would speak for the device that sends on this topic."""
    levels = topic.split("/")
    if levels[-1] in ("SENSOR", "STATE"):  # Tasmota
        return [Witness("/".join([*levels[:-1], "LWT"]))]
    if levels[0] == "shellies" and len(levels) > 2:  # Shelly's first generation
        return [Witness(f"shellies/{levels[1]}/online")]
    if len(levels) > 2 and (levels[-2] == "status" or levels[-2:] == ["events", "rpc"]):  # and its later ones
        return [Witness("/".join([*levels[:-2], "online"]))]
    if len(levels) > 3 and levels[-3::2] == ["sensor", "state"]:  # ESPHome
        return [Witness("/".join([*levels[:-3], "status"]))]
    if len(levels) > 1:  # Zigbee2MQTT, whose base topic may be any
        return [Witness(f"{topic}/availability"), Witness(f"{levels[0]}/bridge/state", vouches=False)]
    return []


class Health:
    """Of the series on one topic. They are offline if any witness says so."""

    def __init__(self, feed: Feed, address: str) -> None:
        self._feed, self._series = feed, [series for series in feed.series if series.address == address]
        self._said: dict[Witness, bool] = {}

    def hear(self, witness: Witness, payload: bytes, _is_retained: bool) -> None:
        word = payload[:_LONGEST_BYTES].decode(errors="replace")
        with suppress(ValueError, TypeError, KeyError):
            word = str(json.loads(word)["state"])
        if (word := word.strip().lower()) in _ONLINE + _OFFLINE:
            self._said[witness] = word in _ONLINE
        else:
            self._said.pop(witness, None)
        is_online = all(self._said.values()) and (any(each.vouches for each in self._said) or None)
        for series in self._series:
            self._feed.mains.hear_health(series, is_online, self._feed.clock.steady_s())
