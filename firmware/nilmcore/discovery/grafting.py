"""Adds a head start to what a meter has learned. Its own finds keep their identities, and so their totals."""

import sys
from binascii import crc32

from nilmcore.discovery import signatures as s
from nilmcore.discovery.kept import kept_table, read_kept
from nilmcore.discovery.learner import MOST_FINDS, Learner
from nilmcore.discovery.names import store_name, stored_name
from nilmcore.discovery.portrait import signatures_of
from nilmcore.discovery.saved import put_on_probation
from nilmcore.discovery.slots import LAST_IDENTITY, MOST_IDENTITY, Memory, identity_in, vacate, weakest_slot

if sys.implementation.name != "micropython":
    from array import array


def graft(learner: Learner, given: Memory, given_kept: "array[int]", offered: "array[int]") -> None:
    """A given find lends its name and its suggestion to the learner's like of it, or else joins on probation.

    `offered` marks, by slot, the name that a head start last gave. Only such a name gives way to a new one.
    """
    memory = learner.memory
    kept, suggested = read_kept(learner.kept), read_kept(given_kept)
    used = memory.head[LAST_IDENTITY]
    memory.head[LAST_IDENTITY] = max(used, given.head[LAST_IDENTITY])
    donors = [slot for slot in range(MOST_FINDS) if identity_in(given, slot)]
    donors.sort(key=lambda slot: (not stored_name(given, slot), -s.slot_energy(given.signatures, slot), slot))
    put_on_probation(given)
    served = [_slot_named(memory, stored_name(given, donor)) for donor in donors]
    for donor in donors:
        name, identity = stored_name(given, donor), identity_in(given, donor)
        records = [given.signatures[at : at + s.FIELDS] for at in signatures_of(given, donor)]
        likes = [_owner_of_like(memory, record) for record in records]
        slot = _slot_named(memory, name)
        if slot < 0:
            slot = ([like for like in likes if like >= 0 and like not in served] + [-1])[0]
        if slot < 0 and (name or max(likes) < 0):
            slot = _new_find(memory, records[0], identity if identity > used else 0, bool(name))
        if slot < 0:
            continue
        served.append(slot)
        _take_on(memory, slot, records)
        _offer_name(memory, slot, name, offered)
        if identity in suggested:
            kept[identity_in(memory, slot)] = suggested[identity]
    present = [identity_in(memory, slot) for slot in range(MOST_FINDS)]
    learner.kept = kept_table({identity: kept[identity] for identity in kept if identity in present})


def mark(memory: Memory, slot: int, name: str) -> int:
    """It covers the identity, so that it means nothing to the next find in that slot."""
    return crc32(name.encode(), identity_in(memory, slot))


def _slot_named(memory: Memory, name: str) -> int:
    return ([slot for slot in range(MOST_FINDS) if name and stored_name(memory, slot) == name] + [-1])[0]


def _like(memory: Memory, record: "array[int]") -> int:
    """The signature that would learn this one's usual pulse, or -1."""
    return int(s.likeliest(memory.signatures, record, s.FEATURES, 0, s.LEARNING_REACH, s.COUNT))


def _owner_of_like(memory: Memory, record: "array[int]") -> int:
    like = _like(memory, record)
    return -1 if like < 0 else memory.signatures[like + s.SLOT] - 1


def _new_find(memory: Memory, record: "array[int]", identity: int, is_named: bool) -> int:
    """Returns its slot, or -1. Only for a name does an unnamed find make way."""
    slot: int = weakest_slot(memory, s.MOST_TALLY + 1 if is_named else 0)
    if slot < 0 or memory.head[LAST_IDENTITY] == MOST_IDENTITY:
        return -1
    vacate(memory, slot, -1)
    if not _plant(memory, slot, record):
        return -1
    if not identity:
        identity = memory.head[LAST_IDENTITY] = memory.head[LAST_IDENTITY] + 1
    memory.hidden[slot] = identity
    return slot


def _take_on(memory: Memory, slot: int, records: "list[array[int]]") -> None:
    for record in records:
        if _owner_of_like(memory, record) < 0 and s.owned(memory.signatures) < s.MOST_OWNED:
            _plant(memory, slot, record)


def _plant(memory: Memory, slot: int, record: "array[int]") -> bool:
    """A like signature that is no find's yet would win the pulses, so it is taken in the record's place."""
    table = memory.signatures
    at = _like(memory, record)
    if at < 0 or table[at + s.SLOT]:
        at = s.start_signature(table, record)
        if at < 0:
            return False
        table[at : at + s.FIELDS] = record
    table[at + s.SLOT] = slot + 1
    return True


def _offer_name(memory: Memory, slot: int, name: str, offered: "array[int]") -> None:
    own = stored_name(memory, slot)
    is_new = name and offered[slot] != mark(memory, slot, name)
    if is_new and (own in ("", name) or offered[slot] == mark(memory, slot, own)):
        store_name(memory, slot, name)
        offered[slot] = mark(memory, slot, name)
