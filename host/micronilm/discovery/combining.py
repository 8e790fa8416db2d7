"""Makes one set of columns. The owner's word outranks the recogniser, which outranks the pulses."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from micronilm.discovery.batch import OWNER, Pulses
from micronilm.discovery.head_start import keep_suggestion, merge
from micronilm.discovery.history import History
from micronilm.discovery.home import Column, Home, columns_of
from micronilm.discovery.marks import marked_runs
from micronilm.discovery.overlap import run_together
from micronilm.discovery.recogniser.features import MEAN, Floats
from micronilm.discovery.recogniser.kinds import STRANGER, kind_called
from micronilm.discovery.recogniser.recognising import SURE, Recognised, Recognition
from micronilm.discovery.standby import standby_beside
from nilmcore.discovery import finds
from nilmcore.discovery.portrait import UNKNOWN

_EXPLAINED = 0.5  # from here, a pulse is part of a recognised appliance
_MEMBER_SHARE = 0.5  # of a find's energy, for the whole find to be
_CANDIDATE_SHARE = 0.25
_LEAST_SHARE = 0.005  # of the mains; a smaller unnamed find is left in `other`


@dataclass(frozen=True)
class Plan:
    """What the second pass paints."""

    minutes_w: dict[str, Floats]  # by label
    pulses: Pulses
    labels: dict[int, str]  # of the pulses' owners
    always_on_w: Floats | None  # by minute; None for what the board's learner said


def pulses_alone(home: Home, history: History, *, online: bool) -> Plan:
    """As a board would have it."""
    combiner = _Combiner(home, history)
    combiner.silence(home.lacks)
    # Online, a find that has since made way for another still has the energy that it was booked.
    gone = set(np.unique(history.pulses[:, OWNER]).tolist()) - {0, *home.learner.identities}
    combiner.columns += [*columns_of(home.learner), *map(Column, gone)]
    combiner.columns.sort(key=lambda column: column.identity)
    if not online:
        combiner.add_marks()
    return combiner.plan(None)


def with_recogniser(home: Home, history: History, recognition: Recognition) -> Plan:
    combiner = _Combiner(home, history)
    always_on_w, recognised = standby_beside(recognition)
    combiner.add_recognised(recognised, home.owned_kinds)
    combiner.add_remaining_finds(history.minutes.summary[MEAN] - always_on_w)
    combiner.add_marks()
    return combiner.plan(always_on_w)


class _Combiner:
    def __init__(self, home: Home, history: History) -> None:
        self.columns: list[Column] = []
        self._home, self._learner = home, home.learner
        self._history, self._placed = history, history.placed
        self._count = len(history.minutes.starts_s)
        self._owners = history.pulses[:, OWNER].copy()  # 0 once a pulse is accounted for
        self._minutes_w: dict[str, Floats] = {}
        self._candidates: dict[int, list[str]] = {}

    def add_recognised(self, recognised: list[Recognised], has: set[str]) -> None:
        names = {find.identity: find.name for find in finds.listed(self._learner)}
        scores = np.array(
            [np.full(len(self._owners), _EXPLAINED), *(self._placed.explained_by(r.watts) for r in recognised)]
        )
        explainers = scores.argmax(axis=0) - 1
        columns = [self._column_for(one, one.kind in has) for one in recognised]
        for position, (one, column) in enumerate(zip(recognised, columns, strict=True)):
            spoken_for = {other.identity for other in columns if other is not column}  # a number is never shared
            explained, members, watts = explainers == position, [], one.watts
            column.name = column.name or self._name_of_most(watts, explained, names)
            for identity, name in names.items():
                own = self._history.pulses[:, OWNER] == identity
                share = self._share(explained, own)
                if name and name != column.label:
                    watts = (watts - self._placed.only(own & explained).in_minutes(self._count)).clip(0)
                    continue
                self._owners[own & explained] = 0
                if identity in spoken_for:
                    continue
                if share >= _MEMBER_SHARE or identity == column.identity:
                    members.append(identity)
                    if share >= _MEMBER_SHARE and one.kind != "fridge":  # a fridge's like are mostly lamps
                        watts = np.maximum(watts, self._placed.only(own & (explainers < 0)).in_minutes(self._count))
                    # The owner may have joined a quite different load to it, whose pulses must stay.
                    self._owners[own & self._placed.sized_like(own & explained) if name else own] = 0
                elif share >= _CANDIDATE_SHARE:
                    self._candidates.setdefault(identity, []).append(one.kind)
            self._adopt(column, [identity for identity in members if identity in self._learner.identities])
            self._add(column, watts)

    def add_remaining_finds(self, load_w: Floats) -> None:
        self.silence(None)
        self._join_fragments()
        taken = {column.identity for column in self.columns}
        least_energy = _LEAST_SHARE * self._history.minutes.summary[MEAN].sum(dtype=np.float64)
        room_w = (load_w - sum(self._minutes_w.values())).clip(0)
        for column in columns_of(self._learner):
            own_w = self._placed.only(self._owners == column.identity).in_minutes(self._count)
            is_large = np.minimum(own_w, room_w).sum(dtype=np.float64) >= least_energy
            if column.identity not in taken and (column.name or is_large):
                candidates = self._candidates.get(column.identity, []) if column.suggestion == UNKNOWN else []
                self.columns.append(replace(column, candidates=list(dict.fromkeys(candidates))))

    def silence(self, kinds: list[str] | None) -> None:
        """Keeps the label map from suggesting these kinds, or with None any that the recogniser has judged."""
        taken = {column.identity for column in self.columns}
        for find in finds.listed(self._learner):
            kind = kind_called(find.suggestion)
            if kind and (kinds is None or kind in kinds) and find.identity not in taken:
                keep_suggestion(self._learner, find.identity, UNKNOWN, 0)
                if kind not in self._home.lacks:
                    self._candidates.setdefault(find.identity, []).append(kind)

    def add_marks(self) -> None:
        """A mark has its minutes to itself, and gives its name to an unnamed load that makes up most of them."""
        for name, rows, watts in marked_runs(self._home.marks, self._history.minutes):
            inside = (self._placed.starts >= rows.start - 1) & (self._placed.stops <= rows.stop + 1)
            for column in self.columns:
                if (
                    column.suggestion == UNKNOWN
                    and not column.name
                    and self._energy_in(column, rows, inside) > watts.sum() / 2
                ):
                    self._rename(column, name)
            self._owners[inside] = 0
            for others_w in self._minutes_w.values():
                others_w[rows] = others_w[rows].clip(
                    max=max(others_w[max(0, rows.start - 2)], others_w[min(rows.stop + 1, self._count - 1)])
                )
            label = self._label_for(name)
            if label not in {*(column.label for column in self.columns), *(old.name for old in self._home.columns)}:
                self.columns.append(Column(self._home.new_identity(), name=label))
            self._minutes_w.setdefault(label, np.zeros(self._count, np.float32))[rows] += watts

    def plan(self, always_on_w: Floats | None) -> Plan:
        """Also gives the home its new columns. One that the owner named stays, even if it did not run."""
        labels, kinds = {column.label for column in self.columns}, {column.kind for column in self.columns}
        unseen = [old for old in self._home.columns if old.name and (old.label not in labels or old.kind not in kinds)]
        identities = {column.identity for column in self.columns}
        for old in unseen:
            if old.identity in identities:  # its find stood in for the recogniser, and keeps its kind for next time
                next(column for column in self.columns if column.identity == old.identity).kind = old.kind
            elif old.label not in labels or old.kind:
                self.columns.append(old)
        earlier_labels = {old.identity: old.earlier_labels for old in self._home.columns}
        for column in self.columns:
            column.earlier_labels = earlier_labels.get(column.identity, [])
        self._home.columns = self.columns
        pulses = self._history.pulses.copy()
        pulses[:, OWNER] = self._owners
        return Plan(self._minutes_w, pulses, {column.identity: column.label for column in self.columns}, always_on_w)

    def _column_for(self, one: Recognised, is_owned: bool) -> Column:
        earlier = next((column for column in self._home.columns if column.kind == one.kind), Column(0))
        column = Column(earlier.identity, name=earlier.name, kind=one.kind)
        if is_owned or one.confidence >= SURE:
            column.suggestion = next((name for name in self._home.has if kind_called(name) == one.kind), one.kind)
            column.confidence = min(99, max(1, round(100 * one.confidence)))
        else:
            column.candidates = [kind for kind in (one.kind, *one.rivals) if kind != STRANGER]
        return column

    def _name_of_most(self, watts: Floats, explained: NDArray[np.bool_], names: dict[int, str]) -> str:
        """If the owner has named a find that is most of this appliance, the whole of it goes by that name."""
        for identity, name in names.items():
            own = self._history.pulses[:, OWNER] == identity
            is_most = self._placed.energy[own & explained].sum() >= _MEMBER_SHARE * watts.sum() > 0
            if name and is_most and self._share(explained, own) >= _MEMBER_SHARE:
                return name
        return ""

    def _adopt(self, column: Column, members: list[int]) -> None:
        """The finds that make up a recognised appliance become one, so that a board starts out knowing it."""
        if members:
            column.identity = merge(self._learner, sorted(members, key=lambda identity: identity != column.identity))
            keep_suggestion(self._learner, column.identity, column.suggestion, column.confidence)
            if column.name:
                finds.name(self._learner, column.identity, column.name)
            column.name = next(
                (f.name for f in finds.listed(self._learner) if f.identity == column.identity), column.name
            )
        column.identity = column.identity or self._home.new_identity()

    def _add(self, column: Column, watts: Floats) -> None:
        self.columns.append(column)
        self._minutes_w[column.label] = self._minutes_w.get(column.label, 0) + watts

    def _join_fragments(self) -> None:
        unnamed = [find.identity for find in finds.listed(self._learner) if not find.name]
        for first, second in combinations(unnamed, 2):
            firsts, seconds = self._owners == first, self._owners == second
            if min(firsts.sum(), seconds.sum()) > 2 and run_together(
                self._placed.only(firsts), self._placed.only(seconds), self._count
            ):
                self._owners[firsts | seconds] = merge(self._learner, [first, second])

    def _rename(self, column: Column, name: str) -> None:
        watts = self._minutes_w.pop(column.label, None)
        column.name = label = self._label_for(name)
        if column.identity in self._learner.identities:
            finds.name(self._learner, column.identity, label)
        if watts is not None:
            self._minutes_w[label] = self._minutes_w.get(label, 0) + watts

    def _label_for(self, name: str) -> str:
        """A mark called "Oven" belongs to the recognised oven."""
        kind = kind_called(name)
        return next(
            (column.label for column in self.columns if kind and column.kind == kind and column.suggestion != UNKNOWN),
            name,
        )

    def _energy_in(self, column: Column, rows: slice, inside: NDArray[np.bool_]) -> float:
        if column.kind:
            return float(self._minutes_w[column.label][rows].sum())
        return float(self._placed.energy[inside & (self._owners == column.identity)].sum())

    def _share(self, these: NDArray[np.bool_], among: NDArray[np.bool_]) -> float:
        energy = self._placed.energy[among]
        return float(energy[these[among]].sum() / max(1, energy.sum()))
