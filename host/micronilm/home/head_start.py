"""A home's learner: what the host can tell it, and what a board is given of it."""

import io
from collections.abc import Collection, Iterable

from micronilm.home.appliances import Home
from nilmcore.discovery import finds, saved
from nilmcore.discovery.finds import FindError, slot_of
from nilmcore.discovery.kept import kept_table, read_kept
from nilmcore.discovery.learner import MOST_FINDS, Learner
from nilmcore.discovery.names import label_fault, store_name
from nilmcore.discovery.slots import identity_in, revise, vacate
from nilmcore.sections import read_sections
from nilmformats.container import build_container

PINNED = "pinned #"


def learner_bytes(learner: Learner) -> bytes:
    return build_container(saved.sections(learner))


def copy_of(learner: Learner, period_s: int | None = None, quantity: str | None = None) -> Learner:
    return saved.load(read_sections(io.BytesIO(learner_bytes(learner))), period_s, quantity)


def head_start(home: Home) -> Learner:
    """With the owner's names, merges and rejections carried out, which on a board cannot be taken back."""
    learner = copy_of(home.learner)
    held = [one for one in home.appliances if one.find and one.find in (*learner.identities, *learner.memory.hidden)]
    for whole in {home.whole(one).identity: home.whole(one) for one in held}.values():
        own = [one.find for one in sorted(held, key=lambda one: one is not whole) if home.whole(one) is whole]
        if home.is_rejected(whole):
            finds.forget(learner, merge(learner, own))
        elif home.is_named(whole):
            finds.name(learner, merge(learner, own), whole.short_label if whole.name or whole.is_recognised else "")
    return learner


def pin(learner: Learner, identities: Collection[int]) -> None:
    """These finds, and no others, will not make way for new ones. A learner spares only those that have a name."""
    for slot in range(MOST_FINDS):
        identity = identity_in(learner.memory, slot)
        store_name(learner.memory, slot, f"{PINNED}{identity}" if identity and identity in identities else "")


def merge(learner: Learner, identities: Iterable[int]) -> int:
    """Make these finds one. It goes on as the first, whose identity is returned."""
    heir, *others = (slot_of(learner, identity) for identity in dict.fromkeys(identities))
    memory = learner.memory
    if any(memory.identities[slot] for slot in others):  # one that is shown ends the probation of the rest
        memory.identities[heir], memory.hidden[heir] = identity_in(memory, heir), 0
    for slot in others:
        vacate(memory, slot, heir)
    revise(memory)
    return identity_in(memory, heir)


def keep_suggestion(learner: Learner, identity: int, suggestion: str, confidence: int) -> None:
    """From now on the find is suggested as this, whatever the name map says. `confidence` is in per cent."""
    slot_of(learner, identity)
    if fault := label_fault(suggestion):
        raise FindError(fault)
    if not 0 <= confidence <= 100:
        raise FindError(f"a confidence is from 0 to 100, not {confidence}")
    present = {*learner.identities, *learner.memory.hidden}
    kept = {other: said for other, said in read_kept(learner.kept).items() if other in present}
    learner.kept = kept_table(kept | {identity: (suggestion, int(confidence))})
    revise(learner.memory)
