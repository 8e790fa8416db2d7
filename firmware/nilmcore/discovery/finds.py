"""Listing, naming, merging and forgetting finds, on the board and in a saved file. None of it moves past energy."""

import sys
from collections import namedtuple

from nilmcore.discovery import pulses, signatures
from nilmcore.discovery.background import CLEAR
from nilmcore.discovery.kept import read_kept
from nilmcore.discovery.learner import MOST_FINDS, Learner
from nilmcore.discovery.names import name_fault, store_name, stored_name
from nilmcore.discovery.portrait import UNKNOWN, Portrait
from nilmcore.discovery.scales import TICKS, since
from nilmcore.discovery.slots import CLOCK, identity_in, revise, show, vacate
from nilmcore.discovery.suggester import best, scores
from nilmcore.discovery.traits import traits_of
from nilmcore.discovery.weights import CONFIDENCES, KINDS, LAYERS

if sys.implementation.name != "micropython":
    from array import array


# `label` is the name, or until there is one the suggestion and the identity: "fridge_3". No two finds share it.
# `percent` is its share of the home's energy.
Find = namedtuple("Find", ("identity", "slot", "name", "suggestion", "confidence", "label", "description", "percent"))

_LISTENING_REACH = 3  # standard deviations of power
_AUDIBLE_W = 300  # even in a restless house
_EARLY_S = 5  # an edge is timed no better than this


class FindError(ValueError):
    """A request that cannot be met. The message says why, and what to do."""


def listed(learner: Learner) -> "list[Find]":
    """Every find that is shown, the oldest first."""
    memory, places = learner.memory, _places(learner.identities)
    region = learner.rules[0] if len(learner.rules) == 1 else -1
    descriptions, traits, suggestions = [], [], []
    for _, slot in places:  # there is no room for all the portraits at once
        portrait = Portrait(memory, slot)
        descriptions.append((portrait.description(), portrait.percent))
        if region < 0:
            suggestions.append(portrait.suggestion(learner.rules, learner.labels))
        else:
            traits.append(traits_of(memory, portrait, region))
    for kinds_scores in scores(LAYERS, traits):
        kind, confidence = best(kinds_scores, CONFIDENCES)
        suggestions.append((KINDS[kind] if confidence else UNKNOWN, confidence))
    return _labelled(learner, places, suggestions, descriptions)


def on_probation(learner: Learner) -> "list[Find]":
    """The finds that this meter was told of, and books nothing to until it has seen them run."""
    places = _places(learner.memory.hidden)
    descriptions = [(Portrait(learner.memory, slot).shape() + ", on probation", 0) for _, slot in places]
    return _labelled(learner, places, [(UNKNOWN, 0)] * len(places), descriptions)


def _places(identities: "array[int]") -> "list[tuple[int, int]]":
    return sorted((identity, slot) for slot, identity in enumerate(identities) if identity)


def _labelled(
    learner: Learner,
    places: "list[tuple[int, int]]",
    suggestions: "list[tuple[str, int]]",
    descriptions: "list[tuple[str, int]]",
) -> "list[Find]":
    names = [stored_name(learner.memory, slot) for slot in range(MOST_FINDS)]
    kept = read_kept(learner.kept)
    found = []
    for (identity, slot), own_suggestion, description in zip(places, suggestions, descriptions):
        suggestion, confidence = kept.get(identity) or own_suggestion
        label = f"{suggestion}_{identity}"
        if label in names:
            label = f"find_{identity}"
        found.append(Find(identity, slot, names[slot], suggestion, confidence, names[slot] or label, *description))
    return found


def lookup(learner: Learner, text: str) -> int:
    """The identity of the find with this name, label or number. A label still works when its suggestion has changed."""
    found = listed(learner) + on_probation(learner)
    for find in found:
        if text == find.label:
            return int(find.identity)
    stem, _, number = text.rpartition("_")
    known = stem in ("", "find", UNKNOWN) + KINDS or stem.encode() in bytes(learner.labels).split(b"\n")
    for find in found:
        if number == str(find.identity) and (known or stem == find.suggestion):
            return int(find.identity)
    raise FindError("there is no find `" + text + "`; give the number or the name of one that is listed")


def name(learner: Learner, identity: int, text: str) -> int:
    """Name a find, or with "" take its name off. Returns its identity, or that of the namesake that it joined."""
    memory = learner.memory
    slot = slot_of(learner, identity)
    text = _checked(text)
    for namesake in range(MOST_FINDS):
        if text and namesake != slot and stored_name(memory, namesake) == text:
            if memory.identities[slot] and memory.hidden[namesake]:  # the owner's word ends its probation
                memory.identities[namesake], memory.hidden[namesake] = memory.hidden[namesake], 0
            vacate(memory, slot, namesake)
            slot = namesake
    store_name(memory, slot, text)
    revise(memory)
    return identity_in(memory, slot)


def forget(learner: Learner, identity: int) -> None:
    """Unlearn a find. If the appliance is still in use, it will be found again under a new identity."""
    memory = learner.memory
    slot = slot_of(learner, identity)
    for signature in range(0, signatures.END, signatures.FIELDS):
        if memory.signatures[signature + signatures.SLOT] == slot + 1:
            signatures.clear(memory.signatures, signature)
    vacate(memory, slot, -1)
    revise(memory)


def listen(learner: Learner, text: str) -> None:
    """Give this name to the next appliance that is switched on and then off. `heard` says when that has happened."""
    text = _checked(text)
    if not text:
        raise FindError("give the name of the appliance that you will switch")
    learner.listening = (text, learner.memory.head[CLOCK] - _EARLY_S // learner.period_s * TICKS)


def stop_listening(learner: Learner) -> None:
    learner.listening = None


def heard(learner: Learner) -> int:
    """The identity of the find that listening has now named, or 0 while it waits."""
    if not learner.listening:
        return 0
    text, began = learner.listening
    table = learner.observer.recent.pulses
    now = learner.memory.head[CLOCK]
    for pulse in range(pulses.RISES_END, pulses.PULSES_END, pulses.FIELDS):
        is_new = since(table[pulse + pulses.START], now) <= since(began, now)
        if is_new and table[pulse + pulses.WATTS] >= (1 if table[pulse + pulses.CLEAN] == CLEAR else _AUDIBLE_W):
            learner.listening = None
            return name(learner, _find_for(learner, table[pulse : pulse + pulses.FIELDS]), text)
    return 0


def _find_for(learner: Learner, pulse: "array[int]") -> int:
    """A trial run is as long as its owner's patience, so only its power tells which signature is meant."""
    memory = learner.memory
    features = learner.observer.features
    seconds = pulses.seconds_between(pulse[pulses.START], pulse[pulses.STOP], learner.period_s)
    signatures.set_features(features, pulse[pulses.WATTS], seconds, pulses.LONGEST_S, 0, 0)
    signature = -1
    for needs in (signatures.SHOWN, signatures.EVIDENCE):
        if signature < 0:
            signature = signatures.likeliest(memory.signatures, features, 1, 0, _LISTENING_REACH, needs)
    if signature < 0:
        signature = signatures.learn(memory.signatures, features, 0, -1)
    slot = show(memory, signature, signatures.MOST_TALLY + 1) if signature >= 0 else -1
    if slot < 0:
        raise FindError(f"all {MOST_FINDS} finds have names; forget one first")
    return int(learner.identities[slot])


def slot_of(learner: Learner, identity: int) -> int:
    for slot in range(MOST_FINDS):
        if identity and identity_in(learner.memory, slot) == identity:
            return slot
    raise FindError(f"there is no find {identity}; give the number of one that is listed")


def _checked(text: str) -> str:
    text = text.strip()
    fault = name_fault(text)
    if fault:
        raise FindError(fault)
    return text
