"""Books each part of an engine to the appliance that it is now, by an account that no word of the owner's changes.

So a rename moves nothing, and a merge, a rejection or an undo only redirects later energy.
"""

import re
from array import array
from collections.abc import MutableSequence, Sequence
from copy import deepcopy

from metering.discovery_engine import DiscoveryEngine
from metering.engine import Engine
from metering.runs import USUAL_RULES
from micronilm.errors import MicronilmError
from micronilm.home.appliances import Appliance, Home
from micronilm.home.head_start import PINNED, copy_of, pin
from micronilm.home.kinds import KINDS
from micronilm.service.owner import Owner
from micronilm.wording import label
from nilmcore.discovery.finds import on_probation
from nilmcore.discovery.portrait import UNKNOWN
from nilmcore.discovery.slots import LAST_IDENTITY
from nilmcore.runs import RULE_FIELDS

PULSES = "pulses"  # among a home's headings: the finds of the discovery that runs until there is a model

_TAKEN_ACCOUNTS = ("mains", "always_on", "other", "retired")


class Routing(Engine):
    def __init__(self, engine: Engine, key: str, owner: Owner) -> None:
        """`key` is the engine's among the home's headings."""
        super().__init__()
        self.engine, self._key, self._owner = engine, key, owner
        self.mode, self.local_time, self.news = engine.mode, engine.local_time, engine.news
        self.period_s, self.delay_s = engine.period_s, engine.delay_s
        self._home = owner.home
        self._followed: list[str] | None = None  # the engine's names, as last seen
        self._keep_up()

    def follow(self, home: Home) -> None:
        """From the next step or save, which is when the books look for new parts."""
        self._home, self._followed = home, None

    def step(self, mean_w: int, minute_of_day: int) -> Sequence[int] | None:
        parts = self.engine.step(mean_w, minute_of_day)
        self._keep_up()
        return self._routed(parts)

    def drain(self) -> Sequence[int] | None:
        if parts := self.engine.drain():
            self._keep_up()
        return self._routed(parts)

    def save(self) -> None:
        self._owner.save()  # first, as it may have taken over names that the engine's file held
        self.engine.save()
        self._keep_up()
        self._owner.save()
        self.problem = self._in_the_owners_words(self.engine.problem)

    def name(self, find: int, name: str) -> int:
        """For a name that is typed into Home Assistant."""
        try:
            with self._owner.editing() as home:
                home.name(self.identities[f"find_{find}"], name)
        except (MicronilmError, OSError) as error:
            raise ValueError(str(error)) from error
        return find

    def home_to_learn(self) -> Home:
        """Until there is a model, it goes on from the discovery that is running."""
        home = deepcopy(self._owner.home)
        if isinstance(self.engine, DiscoveryEngine):
            home.learner = copy_of(self.engine.learner)
            finds = {one.identity: number for number, one in _by_find(home).items()}
            for appliance in home.appliances:
                appliance.find = finds.get(appliance.identity, 0)
        return home

    def _in_the_owners_words(self, notice: str) -> str:
        """A model knows its parts only by the names that they had."""
        names = {part: label(self._home.whole(self._home[number]).label) for part, number in self.identities.items()}
        return re.sub(r"(^|, )(.+?)(?= has not)", lambda said: said[1] + names.get(said[2], said[2]), notice)

    def _keep_up(self) -> None:
        if self.engine.names is not self._followed:
            self._followed = self.engine.names
            self._lay_out(self.engine, self._home)

    def _lay_out(self, engine: Engine, home: Home) -> None:
        known = deepcopy(home.headings.get(self._key))
        appliances = appliances_of(engine, self._key, home)
        if self._key and known != home.headings[self._key]:
            self._owner.touch()
        self.identities = {part: one.identity for part, one in zip(parts_of(engine), appliances, strict=True)}
        wholes = [None if home.is_rejected(one) else home.whole(one) for one in appliances]
        # The view takes the finds to be its first parts.
        shown = [
            (find, one) for find, one, whole in zip(engine.finds, appliances, wholes, strict=False) if one is whole
        ]
        self.finds = [find._replace(name=one.name, label=one.label) for find, one in shown]
        labels = {self._account_of(one, f"find_{find.identity}"): one.label for find, one in shown}
        labels |= {self._account_of(whole, whole.short_label): whole.label for whole in wholes if whole}
        rest = engine.keys[engine.appliances :]
        self.keys, self.names, self.appliances = [*labels, *rest], [*labels.values(), *rest], len(labels)
        self._places = [self.keys.index(key) for key in (*(one.account if one else "other" for one in wholes), *rest)]
        self.run_rules = [
            rule for place in range(self.appliances) for rule in self._rules_of(self._places.index(place))
        ]
        self.watts, self.parts = array("H", [0] * len(self.keys)), [0] * len(self.keys)
        self._add_up(engine.watts, self.watts)

    def _rules_of(self, part: int) -> Sequence[int]:
        return self.engine.run_rules[part * RULE_FIELDS : (part + 1) * RULE_FIELDS] or USUAL_RULES

    def _routed(self, parts: Sequence[int] | None) -> Sequence[int] | None:
        self.delayed_w = self.engine.delayed_w
        self._add_up(self.engine.watts, self.watts)
        return parts and self._add_up(parts, self.parts)

    def _add_up(self, amounts: Sequence[int], sums: MutableSequence[int]) -> Sequence[int]:
        for place in self._places:
            sums[place] = 0
        for place, amount in zip(self._places, amounts, strict=True):
            sums[place] += amount
        return sums

    def _account_of(self, appliance: Appliance, wanted: str) -> str:
        """It is named once, when the appliance is first metered."""
        if not appliance.account:
            while wanted in _TAKEN_ACCOUNTS or self._home.having(account=wanted):
                wanted += "+"
            appliance.account = wanted
            self._owner.touch()
        return appliance.account


def parts_of(engine: Engine) -> list[str]:
    """What it calls its appliances, whatever their names."""
    return [f"find_{find.identity}" for find in engine.finds] or engine.keys[: engine.appliances]


def appliances_of(engine: Engine, key: str, home: Home) -> list[Appliance]:
    """Whose each of its parts is. The home is given those that it does not know yet."""
    if isinstance(engine, DiscoveryEngine):
        return _appliances_of_finds(engine, home)
    if engine.appliances and key not in home.headings:
        home.remember(key, {part: appliance_called(home, part).identity for part in parts_of(engine)})
    return [home[home.headings[key][part]] for part in parts_of(engine)]


def appliance_called(home: Home, name: str) -> Appliance:
    is_a_guess = name in KINDS
    known = home.labelled(name) if name.isdecimal() else home.called(name)
    return known or (home.add(kind=name, suggestion=name) if is_a_guess else home.add(name=name))


def _appliances_of_finds(engine: DiscoveryEngine, home: Home) -> list[Appliance]:
    known, running, stored = home.headings.setdefault(PULSES, {}), engine.learner.memory.head, home.learner.memory.head
    # One count for both, so that a find has the same number on the page as in Home Assistant.
    running[LAST_IDENTITY] = stored[LAST_IDENTITY] = max(running[LAST_IDENTITY], stored[LAST_IDENTITY])
    for find in (*engine.finds, *on_probation(engine.learner)):
        if (part := f"find_{find.identity}") not in known:
            known[part] = home.add(find.identity, name="" if find.name.startswith(PINNED) else find.name).identity
    shown = {find.identity: find for find in engine.finds}
    for number, one in _by_find(home).items():
        one.is_seen, one.suggestion = number in shown, UNKNOWN
        if one.is_seen:
            find = shown[number]
            one.suggestion, one.confidence, one.description = find.suggestion, find.confidence, find.description
    home.join_namesakes()
    pin(engine.learner, {number for number, one in _by_find(home).items() if home.is_named(one)})
    return [home[known[part]] for part in parts_of(engine)]


def _by_find(home: Home) -> dict[int, Appliance]:
    return {int(part.removeprefix("find_")): home[identity] for part, identity in home.headings[PULSES].items()}
