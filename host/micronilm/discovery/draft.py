"""Whose the energy is, so far: what the steps of `combining` work on, and the plan that comes of it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from micronilm.discovery.batch import OWNER, Pulses
from micronilm.discovery.history import History
from micronilm.discovery.recogniser.features import Floats
from micronilm.home.appliances import Appliance, Fate, Home
from micronilm.home.head_start import merge
from nilmcore.discovery.portrait import UNKNOWN


@dataclass(frozen=True)
class Plan:
    """What the second pass paints."""

    minutes_w: dict[int, Floats]  # by appliance
    pulses: Pulses
    appliances: dict[int, int]  # by find
    always_on_w: Floats | None  # by minute; None for what the board's learner said


class Draft:
    def __init__(self, home: Home, history: History) -> None:
        self.home, self.history = home, history
        self.minute_count = len(history.minutes.starts_s)
        self.owners = history.pulses[:, OWNER].copy()  # each pulse's find; 0 once it is accounted for
        self.minutes_w: dict[int, Floats] = {}  # by appliance
        self.candidates: dict[int, list[str]] = {}  # by find
        self.seen: list[Appliance] = []
        for appliance in home.appliances:
            if appliance.kind and home.is_rejected(appliance):  # it is no such thing, but its load is something
                appliance.find = 0

    def finds(self) -> list[int]:
        return sorted(filter(None, self.home.learner.identities))

    def watts_of(self, pulses: NDArray[np.bool_]) -> Floats:
        return self.history.placed.only(pulses).in_minutes(self.minute_count)

    def named_owner_of(self, find: int) -> Appliance | None:
        one = self.home.having(find=find)
        return self.home.whole(one) if one and self.home.is_named(one) and not self.home.is_rejected(one) else None

    def see_find(self, find: int, suggestion: str = UNKNOWN, confidence: int = 0) -> None:
        appliance = self.home.having(find=find) or self.home.add(find, find=find)
        appliance.suggestion, appliance.confidence = suggestion, confidence
        appliance.candidates = [*dict.fromkeys(self.candidates.get(find, []))] if suggestion == UNKNOWN else []
        self.seen.append(appliance)

    def unite(self, finds: list[int], heir: Appliance | None) -> int:
        """These finds become one, which is the `heir`'s. Appliances that were only one of them become its parts."""
        home, survivor = self.home, merge(self.home.learner, finds)
        for appliance in home.appliances:
            if appliance.find in finds:
                appliance.find, heir = 0, heir or appliance
                if appliance.fate == Fate.OWN and not appliance.kind:
                    home.merge(appliance, heir, Fate.ABSORBED)
        if heir:
            heir.find = survivor
        return survivor

    def plan(self, always_on_w: Floats | None) -> Plan:
        """Also tells the home what was seen."""
        home = self.home
        unseen = [appliance for appliance in home.appliances if appliance not in self.seen]
        home.appliances = self.seen + unseen
        for appliance in home.appliances:
            appliance.is_seen = appliance in self.seen
            if not (appliance.is_seen or appliance.kind or appliance.part_of or home.is_named(appliance)):
                appliance.suggestion = UNKNOWN  # so that no name is ever taken to mean it
        home.join_namesakes()
        wholes = {one.identity: home.whole(one).identity for one in home.appliances if not home.is_rejected(one)}
        minutes_w: dict[int, Floats] = {}
        for identity in filter(wholes.get, self.minutes_w):
            minutes_w[wholes[identity]] = minutes_w.get(wholes[identity], 0) + self.minutes_w[identity]
        pulses = self.history.pulses.copy()
        pulses[:, OWNER] = self.owners
        appliances = {one.find: wholes[one.identity] for one in self.seen if one.find and one.identity in wholes}
        return Plan(minutes_w, pulses, appliances, always_on_w)
