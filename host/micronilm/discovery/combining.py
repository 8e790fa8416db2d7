"""Makes one set of columns. The owner's word outranks the recogniser, which outranks the pulses.

Each step takes a `Draft`, and says in it whose some of the energy is. `claiming` has the step for the recogniser.
"""

from itertools import combinations

import numpy as np

from micronilm.discovery.claiming import add_recognised
from micronilm.discovery.draft import Draft, Plan
from micronilm.discovery.history import History
from micronilm.discovery.marks import marked_runs
from micronilm.discovery.overlap import run_together
from micronilm.discovery.recogniser.features import MEAN, Floats
from micronilm.discovery.recogniser.recognising import Recognition
from micronilm.discovery.standby import standby_beside
from micronilm.home.appliances import Fate, Home
from micronilm.home.head_start import keep_suggestion
from micronilm.home.kinds import kind_called
from nilmcore.discovery import finds
from nilmcore.discovery.portrait import UNKNOWN

_LEAST_SHARE = 0.005  # of the mains; a smaller unnamed find is left in `other`


def pulses_alone(home: Home, history: History, *, online: bool) -> Plan:
    """As a board would have it."""
    draft = Draft(home, history)
    silence(draft, home.lacked_kinds)
    found = {find.identity: find for find in finds.listed(home.learner)}
    # Online, a find that has since made way for another still has the energy that it was booked.
    for identity in sorted({*found, *np.unique(draft.owners).tolist()} - {0}):
        draft.see_find(identity, *((find.suggestion, find.confidence) if (find := found.get(identity)) else ()))
    if not online:
        add_marks(draft)
    return draft.plan(None)


def with_recogniser(home: Home, history: History, recognition: Recognition) -> Plan:
    draft = Draft(home, history)
    always_on_w, recognised = standby_beside(recognition)
    add_recognised(draft, recognised)
    join_fragments(draft)
    silence(draft, None)  # after the last join, which may change a suggestion
    add_remaining_finds(draft, history.minutes.summary[MEAN] - always_on_w)
    add_marks(draft)
    return draft.plan(always_on_w)


def join_fragments(draft: Draft) -> None:
    """Finds that only run together are the stages of one appliance, unless the owner has spoken of either."""
    home, placed = draft.home, draft.history.placed
    spoken_of = {one.find for one in home.appliances if home.is_named(one) or home.is_rejected(one)}
    for first, second in combinations([find for find in draft.finds() if find not in spoken_of], 2):
        firsts, seconds = draft.owners == first, draft.owners == second
        is_often = min(firsts.sum(), seconds.sum()) > 2
        if is_often and run_together(placed.only(firsts), placed.only(seconds), draft.minute_count):
            draft.owners[firsts | seconds] = draft.unite([first, second], home.having(find=first))


def silence(draft: Draft, kinds: list[str] | None) -> None:
    """Keeps the name map from suggesting these kinds, or with None any that the recogniser has judged."""
    taken = {one.find for one in draft.seen}
    for find in finds.listed(draft.home.learner):
        kind = kind_called(find.suggestion)
        if kind and (kinds is None or kind in kinds) and find.identity not in taken:
            keep_suggestion(draft.home.learner, find.identity, UNKNOWN, 0)
            if kind not in draft.home.lacked_kinds:
                draft.candidates.setdefault(find.identity, []).append(kind)


def add_remaining_finds(draft: Draft, load_w: Floats) -> None:
    """Those that the owner has named, and those that are large in what the recogniser leaves of `load_w`."""
    taken = {one.find for one in draft.seen}
    least_energy = _LEAST_SHARE * draft.history.minutes.summary[MEAN].sum(dtype=np.float64)
    room_w = (load_w - sum(draft.minutes_w.values())).clip(0)
    for find in finds.listed(draft.home.learner):
        own_w = draft.watts_of(draft.owners == find.identity)
        is_large = np.minimum(own_w, room_w).sum(dtype=np.float64) >= least_energy
        if find.identity not in taken and (is_large or draft.named_owner_of(find.identity)):
            draft.see_find(find.identity, find.suggestion, find.confidence)


def add_marks(draft: Draft) -> None:
    """A mark has its minutes to itself, and takes in an unknown load that makes up most of them."""
    home, placed, last = draft.home, draft.history.placed, draft.minute_count - 1
    marks = [mark for mark in home.marks if not home.is_rejected(home[mark.appliance])]
    for identity, rows, watts in marked_runs(marks, draft.history.minutes):
        inside = (placed.starts >= rows.start - 1) & (placed.stops <= rows.stop + 1)
        for one in draft.seen:
            if one.suggestion == UNKNOWN and one.fate == Fate.OWN and not home.is_named(one):
                own_w, pulses = draft.minutes_w.get(one.identity), inside & (draft.owners == one.find)
                if (placed.energy[pulses] if own_w is None else own_w[rows]).sum() > watts.sum() / 2:
                    home.merge(one, home[identity])
        draft.owners[inside] = 0
        for others_w in draft.minutes_w.values():
            around_w = others_w[max(0, rows.start - 2)], others_w[min(rows.stop + 1, last)]
            others_w[rows] = others_w[rows].clip(max=max(around_w))
        draft.minutes_w.setdefault(identity, np.zeros(draft.minute_count, np.float32))[rows] += watts
