"""Which of our statistics the Energy dashboard may list beside the owner's own devices, so that none counts twice."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from statistics import StatisticsError, correlation
from typing import Any

from metering.home_assistant.subjects import subject_for
from micronilm.home.appliances import Home
from micronilm.home.kinds import kind_called
from micronilm.home.names import meaning
from micronilm.service.tally import ALWAYS_ON, OTHER, appliance_of

Entry = Mapping[str, Any]  # of the dashboard's devices, or of the entity registry
Hours = Mapping[str, Mapping[int, float]]  # by a part's key or a statistic, the watt-hours in each hour

_LEAST_SHARE_HELD, _LEAST_CORRELATION = 0.5, 0.3


class Theirs:
    """The owner's own devices."""

    def __init__(
        self, devices: Sequence[Entry], registry: Sequence[Entry], names: Mapping[str, str | None], hours: Hours
    ) -> None:
        """`names` and `hours` are those of the statistics."""
        self._devices, self._names, self._hours = devices, names, hours
        self._registry = {entry["entity_id"]: entry for entry in registry}

    def left_out(self, ours: Hours, home: Home, plugs: Mapping[str, str], node: str) -> set[str]:
        """Those that a device of theirs measures or may hold. The dashboard shows what remains as untracked."""
        measured = [{key for key in ours if self._measures(device, key, home, plugs, node)} for device in self._devices]
        held = {key for key in ours for device_wh in self._hours.values() if _holds(device_wh, ours[key])}
        return held.union(*measured, [OTHER] * bool(measured), [ALWAYS_ON] * (not all(measured)))

    def _measures(self, device: Entry, key: str, home: Home, plugs: Mapping[str, str], node: str) -> bool:
        """As our own live entity, as a plug that we learn from, or by its name."""
        statistic, one = device["stat_consumption"], appliance_of(key, home)
        entry = self._registry.get(statistic, {})
        members = [each for each in home.appliances if one and home.whole(each) is one]
        accounts = [each.account for each in members if each.account] if one else [key]
        if entry.get("unique_id") in [f"{node}-{subject_for(account)}-energy" for account in accounts]:
            return True
        for plug in (plugs[each.plug] for each in members if each.plug in plugs):
            is_beside = entry.get("device_id") and entry["device_id"] == self._registry.get(plug, {}).get("device_id")
            if is_beside or plug in (statistic, device.get("stat_rate")):
                return True
        title = device.get("name") or self._names.get(statistic) or statistic.partition(".")[2]
        words = title.replace("_", " ").split()
        phrases = {" ".join(words[first:end]) for end in range(len(words) + 1) for first in range(end)}
        kinds = {each.kind for each in members if each.kind} if one else {key}
        is_namesake = one is not None and meaning(one.label) in map(meaning, phrases)
        return is_namesake or not kinds.isdisjoint(map(kind_called, phrases))


def _holds(device_wh: Mapping[int, float], part_wh: Mapping[int, float]) -> bool:
    """Whatever it is called: a plug or a circuit rises with what is on it, and has room for it in each hour."""
    theirs, ours = [*device_wh.values()], [part_wh.get(hour, 0) for hour in device_wh]
    with suppress(StatisticsError):  # one of them never changes
        has_room = sum(map(min, theirs, ours)) >= _LEAST_SHARE_HELD * sum(ours)
        return has_room and correlation(theirs, ours) >= _LEAST_CORRELATION
    return False
