"""Says which of the home's appliances each answer of the recogniser is, and which pulses are a part of it."""

import numpy as np
from numpy.typing import NDArray

from micronilm.discovery.batch import OWNER
from micronilm.discovery.draft import Draft
from micronilm.discovery.recogniser.features import Floats
from micronilm.discovery.recogniser.recognising import SURE, Recognised
from micronilm.home.appliances import Appliance, Fate, Home
from micronilm.home.head_start import keep_suggestion
from micronilm.home.kinds import STRANGER, kind_called
from nilmcore.discovery.portrait import UNKNOWN

_EXPLAINED = 0.5  # from here, a pulse is part of a recognised appliance
_MEMBER_SHARE = 0.5  # of a find's energy, for the whole find to be
_CANDIDATE_SHARE = 0.25

Chosen = NDArray[np.bool_]  # of the pulses


def add_recognised(draft: Draft, recognised: list[Recognised]) -> None:
    home, placed, owned = draft.home, draft.history.placed, draft.home.owned_kinds
    scores = [np.full(len(draft.owners), _EXPLAINED), *(placed.explained_by(one.watts) for one in recognised)]
    explainers, finds = np.argmax(scores, axis=0) - 1, draft.finds()
    for position, one in enumerate(recognised):
        explained, suggestion = explainers == position, _suggestion(home, one, one.kind in owned)
        appliance = _known_as(draft, one, suggestion, explained)
        rivals = (home.having(kind=other.kind) for other in recognised if other is not one)
        taken = {rival.find for rival in rivals if rival}
        watts, members = _claim_pulses(draft, one, appliance, explained, explainers < 0, finds, taken)
        appliance = appliance or _new_appliance(home, members)
        appliance.kind, appliance.suggestion = one.kind, suggestion
        appliance.confidence = 0 if suggestion == UNKNOWN else min(99, max(1, round(100 * one.confidence)))
        appliance.candidates = [kind for kind in (one.kind, *one.rivals) if kind != STRANGER and suggestion == UNKNOWN]
        if members:  # so that a board starts out knowing it
            find = draft.unite(sorted(members, key=lambda find: find != appliance.find), appliance)
            keep_suggestion(home.learner, find, suggestion, appliance.confidence)
        draft.seen.append(appliance)
        draft.minutes_w[appliance.identity] = watts.copy()


def _suggestion(home: Home, one: Recognised, is_owned: bool) -> str:
    if (earlier := home.having(kind=one.kind)) and home.is_rejected(earlier):
        return earlier.suggestion  # it stays what its owner rejected
    if is_owned or one.confidence >= SURE:
        return next((name for name in home.has if kind_called(name) == one.kind), one.kind)
    return UNKNOWN


def _known_as(draft: Draft, one: Recognised, suggestion: str, explained: Chosen) -> Appliance | None:
    """The appliance of this kind. One that the owner named is it, if it has the kind's name or most of its energy."""
    home = draft.home
    earlier = home.having(kind=one.kind)
    if earlier and (home.is_named(earlier) or home.is_rejected(earlier)):
        return earlier
    named = _named_for_most(draft, one.watts, explained) or (suggestion != UNKNOWN and home.labelled(suggestion))
    if not named or named is earlier:
        return earlier
    if not earlier and not named.kind:
        return named
    home.merge(earlier := earlier or home.add(), named)
    return earlier


def _named_for_most(draft: Draft, watts: Floats, explained: Chosen) -> Appliance | None:
    for find in draft.finds():
        own = draft.history.pulses[:, OWNER] == find
        is_most = draft.history.placed.energy[own & explained].sum() >= _MEMBER_SHARE * watts.sum() > 0
        if is_most and _share(draft, explained, own) >= _MEMBER_SHARE and (named := draft.named_owner_of(find)):
            return named
    return None


def _claim_pulses(
    draft: Draft,
    one: Recognised,
    appliance: Appliance | None,
    explained: Chosen,
    unexplained: Chosen,
    finds: list[int],
    taken: set[int],
) -> tuple[Floats, list[int]]:
    """Returns its watts, and the finds that are wholly its own. Those `taken` are other recognised appliances'."""
    home, watts, members = draft.home, one.watts, []
    for find in finds:
        own, named = draft.history.pulses[:, OWNER] == find, draft.named_owner_of(find)
        if named and not (appliance and named is home.whole(appliance)):
            watts = (watts - draft.watts_of(own & explained)).clip(0)
            continue
        draft.owners[own & explained] = 0
        if find in taken:
            continue
        share, is_its_find = _share(draft, explained, own), appliance and find == appliance.find
        if share >= _MEMBER_SHARE or is_its_find:
            if find in home.learner.identities and (is_its_find or not named):  # the owner's merge may be taken back
                members.append(find)
            if share >= _MEMBER_SHARE and one.kind != "fridge":  # a fridge's like are mostly lamps
                watts = np.maximum(watts, draft.watts_of(own & unexplained))
            # On a board the owner may have joined a quite different load to it, whose pulses must stay.
            draft.owners[own & draft.history.placed.sized_like(own & explained) if named else own] = 0
        elif share >= _CANDIDATE_SHARE:
            draft.candidates.setdefault(find, []).append(one.kind)
    return watts, members


def _new_appliance(home: Home, members: list[int]) -> Appliance:
    """Unless it has been known for a while by its pulses."""
    known = (home.having(find=find, kind="", fate=Fate.OWN) for find in members)
    return next(filter(None, known), None) or home.add(*members[:1])


def _share(draft: Draft, these: Chosen, among: Chosen) -> float:
    energy = draft.history.placed.energy[among]
    return float(energy[these[among]].sum() / max(1, energy.sum()))
