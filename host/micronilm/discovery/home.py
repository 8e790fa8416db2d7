"""All that is known of a home: what was found in it, and what its owner has said. Imports nothing heavy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from micronilm.discovery.recogniser.kinds import KINDS, kind_called, spelled
from micronilm.errors import MicronilmError
from micronilm.table.flows import load_name
from nilmcore.discovery import finds
from nilmcore.discovery.learner import Learner
from nilmcore.discovery.names import name_fault
from nilmcore.discovery.portrait import UNKNOWN
from nilmcore.discovery.slots import LAST_IDENTITY

MOST_MARKS = 1000
_LONGEST_MARK_S = 86_400


@dataclass
class Column:
    """One appliance of a result."""

    identity: int
    suggestion: str = UNKNOWN
    confidence: int = 0  # per cent
    name: str = ""  # the owner's
    kind: str = ""  # the recogniser's output that it comes from, however unsure; "" for pulses and marks
    description: str = ""
    candidates: list[str] = field(default_factory=list)  # what an unknown load may be, the likeliest first
    earlier_labels: list[str] = field(default_factory=list)  # under which a result may still hold its watts

    @property
    def label(self) -> str:
        return load_name(self.name) or self.unnamed_label

    @property
    def unnamed_label(self) -> str:
        return self.suggestion if self.kind and self.suggestion != UNKNOWN else f"{self.suggestion}_{self.identity}"


@dataclass
class Mark:
    """The owner's word that this appliance ran between these times."""

    name: str
    since_s: int
    until_s: int


@dataclass
class Home:
    learner: Learner  # the part that a board takes as a head start
    columns: list[Column]
    has: list[str] = field(default_factory=list)  # as the owner put it: `air_conditioner` stays that
    lacks: list[str] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)

    @property
    def owned_kinds(self) -> set[str]:
        """Those that the owner says it has, or has put a name to."""
        return {*map(kind_called, self.has), *(column.kind for column in self.columns if column.name)} - {*self.lacks}

    def listed(self) -> list[Column]:
        """Columns that share a label are one appliance, and the first stands for it."""
        firsts: dict[str, Column] = {}
        for column in self.columns:
            firsts.setdefault(column.label, column)
        return list(firsts.values())

    def column_for(self, text: str) -> Column | None:
        """By its label or number, or by the label that it had in a result before it was named."""
        by_label = (column for column in self.columns if text == column.label)
        by_origin = (c for c in self.columns if text in (str(c.identity), c.unnamed_label, *c.earlier_labels))
        return next(by_label, None) or next(by_origin, None)

    def name(self, identity: int, name: str) -> int:
        """Names a column, or with "" takes its name off. Returns its identity, or that of a namesake."""
        label, name = self._label_of(identity), _checked(name)
        namesakes = [column for column in self.columns if name and column.label == name != label]
        for column in self._called(label):
            column.name, column.earlier_labels = name, list(dict.fromkeys([*column.earlier_labels, label]))
            if self.has_find(column.identity):
                with _as_our_errors():
                    joined = finds.name(self.learner, column.identity, name) != column.identity
                if joined and not column.kind:
                    self.columns.remove(column)
                    for heir in self._called(name)[:1]:
                        heir.earlier_labels += column.earlier_labels
        self.marks = [Mark(name, m.since_s, m.until_s) if name and m.name == label else m for m in self.marks]
        return namesakes[0].identity if namesakes else identity

    def forget(self, identity: int) -> None:
        """The recogniser would only find its kinds again, so the home now lacks them."""
        label = self._label_of(identity)
        for column in self._called(label):
            self.columns.remove(column)
            if column.kind in KINDS:
                self.declare(lacks=[column.kind])
            if self.has_find(column.identity):
                finds.forget(self.learner, column.identity)
        self.marks = [mark for mark in self.marks if mark.name != label and kind_called(mark.name) not in self.lacks]

    def declare(self, has: Iterable[str] = (), lacks: Iterable[str] = ()) -> None:
        """Says what the home has and lacks, in place of whatever was said of those kinds before."""
        has, lacks = ({_kind_of(name): spelled(name) for name in names} for names in (has, lacks))
        if both := has.keys() & lacks.keys():
            raise MicronilmError(f"the home cannot both have and lack `{min(both)}`; leave one out")
        self.has = [*(name for name in self.has if kind_called(name) not in has | lacks), *has.values()]
        self.lacks = [*(kind for kind in self.lacks if kind not in has | lacks), *lacks]

    def mark(self, name: str, since_s: int, until_s: int) -> None:
        """Replaces any earlier mark that it overlaps."""
        if not (name := _checked(name)):
            raise MicronilmError("give the name of the appliance that ran")
        if not 60 <= until_s - since_s <= _LONGEST_MARK_S:
            raise MicronilmError("a mark lasts from a minute to a day; check its times, and mark each run by itself")
        kept = [mark for mark in self.marks if mark.until_s <= since_s or until_s <= mark.since_s]
        if len(kept) >= MOST_MARKS:
            raise MicronilmError(f"a home has at most {MOST_MARKS:,} marks; forget an appliance that has many")
        self.marks = [*kept, Mark(name, since_s, until_s)]
        if kind_called(name):
            self.declare(has=[name])
        elif not self._called(name):
            self.columns.append(Column(self.new_identity(), name=name, description="marked; run `discover` again"))

    def has_find(self, identity: int) -> bool:
        """Whether the learner holds it, shown or on probation."""
        return identity in self.learner.identities or identity in self.learner.memory.hidden

    def new_identity(self) -> int:
        """From the learner's own count, so that no find ever has the same number."""
        self.learner.memory.head[LAST_IDENTITY] += 1
        return int(self.learner.memory.head[LAST_IDENTITY])

    def _called(self, label: str) -> list[Column]:
        return [column for column in self.columns if column.label == label]

    def _label_of(self, identity: int) -> str:
        for column in self.columns:
            if column.identity == identity:
                return column.label
        raise MicronilmError(f"there is no find {identity}; give the number of one that is listed")


def columns_of(learner: Learner) -> list[Column]:
    """Its finds, as a board would list them."""
    return [
        Column(find.identity, find.suggestion, find.confidence, find.name, description=find.description)
        for find in finds.listed(learner)
    ]


def _kind_of(name: str) -> str:
    if not (kind := kind_called(name)):
        raise MicronilmError(f"{name!r} is not a kind that can be recognised; choose from {', '.join(KINDS)}")
    return kind


def _checked(name: str) -> str:
    if fault := name_fault(name.strip()):
        raise MicronilmError(fault)
    return name.strip()


@contextmanager
def _as_our_errors() -> Iterator[None]:
    try:
        yield
    except finds.FindError as error:
        raise MicronilmError(str(error)) from None
