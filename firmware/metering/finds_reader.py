"""Joins, at start-up, what the meter has learned for itself and the discovery file that was deployed."""

import sys
from array import array
from binascii import crc32

from metering.discovery_engine import PATH, DiscoveryEngine
from metering.ledger import BASE_PATH
from nilmcore.discovery import saved
from nilmcore.discovery.grafting import graft, mark
from nilmcore.discovery.learner import MOST_FINDS, Learner
from nilmcore.discovery.names import stored_name
from nilmcore.discovery.slots import LAST_IDENTITY, MOST_IDENTITY
from nilmcore.sections import read_sections, take
from nilmcore.tables import zeros

if sys.implementation.name != "micropython":
    from metering._host import Storage
    from nilmcore.discovery.slots import Memory

    _Sections = dict[bytes, "array[int]"]


_ORIGIN = b"FROM"  # a checksum of the last head start, which is not taken twice
_OFFERED = b"GAVE"  # see `graft`


def resume(
    storage: "Storage", deployed: "_Sections", period_s: int, quantity: str, problems: "list[str]"
) -> DiscoveryEngine:
    return DiscoveryEngine(storage, *read_learned(storage, deployed, period_s, quantity, problems))


def read_learned(
    storage: "Storage", deployed: "_Sections", period_s: int, quantity: str, problems: "list[str]"
) -> "tuple[Learner, _Sections, bool]":
    """The learner, its sections and whether they are saved. It empties `deployed`, to spare the heap.

    No find that was learned is lost, and no identity is given twice.
    """
    origin = 0
    for tag in sorted(deployed):
        origin = crc32(deployed[tag], origin)
    given = saved.memory_in(deployed)
    rules, labels, given_kept = saved.suggestions_in(deployed)
    is_head_start = any(given.identities) or any(given.hidden)
    booked_identity = _last_booked_identity(storage)
    learner, notes = _own(storage, period_s, quantity, problems)
    is_new = is_head_start and (not learner or notes[_ORIGIN][0] != origin)
    if is_new and not booked_identity and not (learner and any(learner.memory.signatures)):
        lows = learner.memory.lows if learner else given.lows
        del learner  # it has nothing else to keep, and there is no room for two
        deployed[b"LOWS"] = lows
        learner = saved.load(deployed, period_s, quantity)
        _note_names(learner.memory, notes[_OFFERED])
    else:
        learner = learner or Learner(period_s, quantity)
        learner.memory.head[LAST_IDENTITY] = max(learner.memory.head[LAST_IDENTITY], booked_identity)
        if is_new:
            graft(learner, given, given_kept, notes[_OFFERED])
    del given
    deployed.clear()
    learner.rules, learner.labels = rules, labels
    if is_new:
        notes[_ORIGIN][0] = origin
    notes.update(saved.sections(learner))
    return learner, notes, not is_new


def _own(storage: "Storage", period_s: int, quantity: str, problems: "list[str]") -> "tuple[Learner | None, _Sections]":
    """What the meter has learned, if anything, and its notes on head starts."""
    notes = {_ORIGIN: zeros("I", 1), _OFFERED: zeros("I", MOST_FINDS)}
    try:
        if stream := storage.read(PATH):
            with stream:
                own = read_sections(stream)
            stored = {tag: take(own, tag, "I", len(notes[tag])) if tag in own else notes[tag] for tag in notes}
            return saved.load(own, period_s, quantity), stored
    except (OSError, ValueError):
        problems.append(PATH + " was damaged, so discovery has started again")
        try:
            storage.rename(PATH, PATH + ".bad")  # its names may yet be read
        except OSError:
            pass
    return None, notes


def _last_booked_identity(storage: "Storage") -> int:
    """The totals outlast a file of finds that is lost, and a new find must not inherit one."""
    try:
        if stream := storage.read(BASE_PATH):
            with stream:
                sections = read_sections(stream)
            keys = b"\n".join(bytes(sections.get(tag, b"")) for tag in (b"KEYS", b"PAST")).decode().split("\n")
            numbers = [int(key[5:]) for key in keys if key.startswith("find_") and key[5:].isdigit()]
            return max([0] + [number for number in numbers if number < MOST_IDENTITY])
    except (OSError, ValueError):
        pass  # the ledger's own reader reports it
    return 0


def _note_names(memory: "Memory", offered: "array[int]") -> None:
    for slot in range(MOST_FINDS):
        offered[slot] = mark(memory, slot, stored_name(memory, slot))
