"""Whose word counts for each appliance. A plug outranks the owner, who outranks the recogniser."""

from collections.abc import Collection, Sequence

from micronilm.home.appliances import Appliance, Fate, Home
from micronilm.home.kinds import kind_called


def members_of(home: Home, whole: Appliance) -> list[Appliance]:
    return [one for one in home.appliances if home.whole(one) is whole]


def is_taught(home: Home, whole: Appliance) -> bool:
    """By a plug or by marks, from which only the model has learned."""
    marked = {mark.appliance for mark in home.marks}
    return any(one.plug or one.identity in marked for one in members_of(home, whole))


def kinds_of(home: Home, whole: Appliance) -> list[str]:
    """The recogniser's outputs that make it up. None if the model knows more of it than they do."""
    members = [one for one in members_of(home, whole) if one.kind or one.fate != Fate.ABSORBED]
    if is_taught(home, whole) or not all(one.kind for one in members):
        return []
    return [*dict.fromkeys(one.kind for one in members)]


def kind_of(whole: Appliance) -> str:
    """What it is to its owner."""
    words = whole.label.replace("_", " ").rstrip("0123456789 ").split()
    return next(filter(None, (kind_called(" ".join(words[first:])) for first in range(len(words)))), whole.kind)


def hints_for(home: Home, kinds: Sequence[str], expected: Collection[str]) -> list[int]:
    """For each kind, 1 if the home has it, 0 if it may, and otherwise -1. It has those that are `expected`."""
    seen = [one for one in home.appliances if one.is_seen and not home.is_rejected(one)]
    has = {*expected, *home.owned_kinds, *(one.kind for one in seen if one.is_recognised)}
    return [1 if kind in has else 0 if any(one.kind == kind for one in seen) else -1 for kind in kinds]
