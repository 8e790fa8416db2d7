"""The appliances of a home. None is ever deleted, so a number means one thing for good, and a word can be undone."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from micronilm.errors import MicronilmError
from micronilm.home.kinds import KINDS, kind_called, spelled
from micronilm.home.names import checked, is_reserved, meaning, shortened
from micronilm.table.flows import load_name
from nilmcore.discovery.learner import Learner
from nilmcore.discovery.portrait import UNKNOWN
from nilmcore.discovery.slots import LAST_IDENTITY

if TYPE_CHECKING:
    import pandas as pd

MOST_MARKS = 1000
TRUSTED_FROM = 90  # per cent; a guess below this carries a question mark wherever it is shown
_LONGEST_MARK_S = 86_400
_MOST_REMEMBERED = 60  # results, and models


class Fate(StrEnum):
    OWN = "own"
    MERGED = "merged"  # by the owner's word, which can be taken back
    ABSORBED = "absorbed"  # pulses that turned out to be a part of another
    REJECTED = "rejected"


@dataclass
class Appliance:
    identity: int
    suggestion: str = UNKNOWN
    confidence: int = 0  # per cent
    name: str = ""  # the owner's
    # Where its watts come from. It may have several of these, or only marks.
    kind: str = ""  # an output of the recogniser, however unsure
    find: int = 0  # in the home's learner
    plug: str = ""  # a series in the history of `serve`

    description: str = ""
    candidates: list[str] = field(default_factory=list)  # what an unknown load may be, the likeliest first
    is_seen: bool = True  # in the latest result
    fate: Fate = Fate.OWN
    part_of: int = 0  # if it is merged or absorbed
    account: str = ""  # its total and its entities in `serve`, once it has been metered there

    @property
    def label(self) -> str:
        return f"{self.name}_load" if is_reserved(self.name) else load_name(self.name) or self.unnamed_label

    @property
    def short_label(self) -> str:
        return shortened(self.label, self.identity)

    @property
    def unnamed_label(self) -> str:
        return self.suggestion if self.is_recognised else f"{self.suggestion}_{self.identity}"

    @property
    def is_recognised(self) -> bool:
        return self.suggestion != UNKNOWN and self.kind == (kind_called(self.suggestion) or self.suggestion)


@dataclass
class Mark:
    """The owner's word that this appliance ran between these times."""

    appliance: int
    since_s: int
    until_s: int


@dataclass
class Home:
    learner: Learner  # which holds no names
    appliances: list[Appliance] = field(default_factory=list)
    has: list[str] = field(default_factory=list)  # as the owner put it: `air_conditioner` stays that
    lacks: list[str] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    # Results, models and boards hold only labels. For each of them, whose its labels were.
    headings: dict[str, dict[str, int]] = field(default_factory=dict)

    def __getitem__(self, identity: int) -> Appliance:
        if appliance := self.having(identity=identity):
            return appliance
        raise MicronilmError(f"there is no find {identity}; give the number of one that is listed")

    def having(self, **fields: object) -> Appliance | None:
        return next((one for one in self.appliances if fields.items() <= vars(one).items()), None)

    def whole(self, appliance: Appliance) -> Appliance:
        """The one that it is shown and counted as: itself, unless it is a part of another."""
        while appliance.part_of:
            appliance = self[appliance.part_of]
        return appliance

    def is_named(self, appliance: Appliance) -> bool:
        """Whether the owner has said what it is, by a name or by a merge."""
        whole = self.whole(appliance)
        return bool(whole.name or self.having(fate=Fate.MERGED, part_of=whole.identity))

    def is_vouched_for(self, appliance: Appliance) -> bool:
        return self.is_named(appliance) or any(mark.appliance == appliance.identity for mark in self.marks)

    def is_rejected(self, appliance: Appliance) -> bool:
        whole = self.whole(appliance)
        return whole.fate == Fate.REJECTED or (whole.kind in self.lacks and not self.is_named(whole))

    def listed(self) -> list[Appliance]:
        """Those of the latest result, and those that the owner vouches for even if they did not run."""
        present = (self.whole(one) for one in self.appliances if one.is_seen or self.is_vouched_for(one))
        return [*{whole.identity: whole for whole in present if not self.is_rejected(whole)}.values()]

    def put_away(self) -> list[Appliance]:
        """Those that `undo` takes."""
        return [one for one in self.appliances if one.fate in (Fate.MERGED, Fate.REJECTED)]

    @property
    def lacked_kinds(self) -> list[str]:
        """To reject an appliance is to lack its kind, unless it was shown as an unknown load."""
        known = (one for one in self.appliances if one.kind in KINDS and (one.is_recognised or one.name))
        rejected = (one.kind for one in known if self.is_rejected(one))
        return [*dict.fromkeys([*self.lacks, *rejected])]

    @property
    def owned_kinds(self) -> set[str]:
        named = (one.kind for one in self.appliances if one.kind and self.is_named(one))
        return {*map(kind_called, self.has), *named} - {*self.lacked_kinds}

    def labelled(self, name: str) -> Appliance | None:
        """The one that is now shown under this name, as people mean it."""
        wanted = meaning(load_name(name))
        standing = (one for one in self.appliances if one.fate == Fate.OWN and meaning(one.label) == wanted)
        return next((one for one in standing if not self.is_rejected(one)), None)

    def called(self, text: str) -> Appliance | None:
        """By its label, or else its number, its kind or a label that it has had."""
        wanted = meaning(text)
        own = ((one, (str(one.identity), one.short_label, one.label, one.unnamed_label)) for one in self.appliances)
        earlier = (headings.get(text) for headings in reversed(self.headings.values()))
        return (
            self.labelled(text)
            or next((one for one, labels in own if wanted in map(meaning, labels)), None)
            or (self.having(kind=text) if text in KINDS else None)
            or next((self[identity] for identity in earlier if identity), None)
        )

    def add(self, number: int = 0, **fields: Any) -> Appliance:
        """It takes its find's `number` if that is free, so that a board and the host mostly count alike."""
        if not number or self.having(identity=number):
            head = self.learner.memory.head
            number = head[LAST_IDENTITY] = 1 + max([head[LAST_IDENTITY], *(one.identity for one in self.appliances)])
        self.appliances.append(Appliance(number, **fields))
        return self.appliances[-1]

    def remember(self, key: str, headings: dict[str, int]) -> None:
        """Of the keys that begin with the same word, the oldest make way."""
        self.headings.pop(key, None)
        self.headings[key] = headings
        for old in [other for other in self.headings if other.split()[0] == key.split()[0]][:-_MOST_REMEMBERED]:
            del self.headings[old]

    def name(self, identity: int, name: str) -> int:
        """Gives a name, or with "" takes it off. Another's name merges it into that one, whose number is returned."""
        appliance, name = self.standing(identity), checked(name)
        kind = kind_called(appliance.suggestion)
        confirms = kind and not appliance.is_recognised and meaning(name) == meaning(appliance.unnamed_label)
        if confirms:  # "fridge 5" is the fridge, which the recogniser must not add a second time
            name = appliance.suggestion
        if not name:
            self._refuse_if_taken(appliance.unnamed_label, appliance)
        elif (namesake := self.labelled(name)) and namesake is not appliance:
            self.merge(appliance, namesake)
            return namesake.identity
        self._refuse_if_a_number(name, appliance)
        appliance.name = name
        if confirms and not appliance.kind and not self.having(kind=kind):
            appliance.kind = kind
        return appliance.identity

    def merge(self, part: Appliance, into: Appliance, fate: Fate = Fate.MERGED) -> None:
        if self.whole(into) is not part:
            part.fate, part.part_of = fate, into.identity

    def forget(self, identity: int) -> None:
        self.standing(identity).fate = Fate.REJECTED

    def undo(self, identity: int) -> None:
        """Takes back the merge or the rejection of this appliance."""
        appliance = self[identity]
        if appliance not in self.put_away():
            raise MicronilmError(f"{appliance.label} is neither merged nor rejected, so there is nothing to take back")
        self._refuse_if_taken(appliance.label, appliance)
        appliance.fate, appliance.part_of = Fate.OWN, 0
        if appliance.kind in self.lacks and not appliance.name:
            self.lacks.remove(appliance.kind)
        self.join_namesakes()

    def declare(self, has: Iterable[str] = (), lacks: Iterable[str] = (), unsure: Iterable[str] = ()) -> None:
        """Says what the home has and lacks, in place of whatever was said of those kinds, a rejection included."""
        has, lacks, unsure = ({_kind_of(name): spelled(name) for name in names} for names in (has, lacks, unsure))
        if both := has.keys() & lacks.keys():
            raise MicronilmError(f"the home cannot both have and lack `{min(both)}`; leave one out")
        self.has = [*(name for name in self.has if kind_called(name) not in has | lacks | unsure), *has.values()]
        self.lacks = [*(kind for kind in self.lacks if kind not in has | lacks | unsure), *lacks]
        for appliance in self.appliances:
            if appliance.kind in has | unsure:
                self.whole(appliance).fate = Fate.OWN
        self.join_namesakes()

    def mark(self, name: str, since_s: int, until_s: int) -> None:
        """Replaces any earlier mark that it overlaps."""
        if not (name := checked(name)):
            raise MicronilmError("give the name of the appliance that ran")
        if not 60 <= until_s - since_s <= _LONGEST_MARK_S:
            raise MicronilmError("a mark lasts from a minute to a day; check its times, and mark each run by itself")
        kept = [mark for mark in self.marks if mark.until_s <= since_s or until_s <= mark.since_s]
        if len(kept) >= MOST_MARKS:
            raise MicronilmError(f"a home has at most {MOST_MARKS:,} marks; mark over an earlier one")
        self._refuse_if_a_number(name, self.labelled(name))
        if kind_called(name):
            self.declare(has=[name])
        self.marks = [*kept, Mark(self.marked_as(name).identity, since_s, until_s)]

    def marked_as(self, name: str) -> Appliance:
        """A mark called "Oven" belongs to the recognised oven, whatever that is called."""
        if appliance := self.labelled(name):
            return appliance
        new = {"description": "marked, and not yet looked for", "is_seen": False}
        if not (kind := kind_called(name)):
            return self.add(0, name=name, **new)
        appliance = self.having(kind=kind) or self.add(0, kind=kind, **new)
        appliance.suggestion = spelled(name)
        return appliance

    def join_namesakes(self) -> None:
        """No two may be shown under one name. A guess such as `fridge_2` only happens to be a name, so it gives way."""
        shown: dict[str, Appliance] = {}
        for one in sorted(self.appliances, key=lambda one: (not one.name, not one.account, one.identity)):
            if one.fate == Fate.OWN and not self.is_rejected(one):
                if meaning(one.label) in shown and not (one.name or one.is_recognised):
                    one.suggestion, one.confidence = UNKNOWN, 0
                self.merge(one, shown.setdefault(meaning(one.label), one))

    def standing(self, identity: int) -> Appliance:
        """The one that a word on this number is about. It never falls on another that this was merged into."""
        appliance = self[identity]
        while appliance.fate == Fate.ABSORBED:
            appliance = self[appliance.part_of]
        if self.is_rejected(whole := self.whole(appliance)):
            way_back = "take that back" if whole.fate == Fate.REJECTED else "say that the home has one"
            raise MicronilmError(f"{whole.label} was rejected; {way_back} first")
        if appliance is not whole:
            raise MicronilmError(f"{appliance.label} is merged into {whole.label}; choose that, or undo the merge")
        return whole

    def _refuse_if_taken(self, label: str, own: Appliance) -> None:
        if (namesake := self.labelled(label)) and namesake is not own:
            raise MicronilmError(f"another appliance is called {label}; rename that one first")

    def _refuse_if_a_number(self, name: str, own: Appliance | None) -> None:
        """Or a later find would be taken for it."""
        is_own = own and meaning(name) in (meaning(own.label), meaning(own.unnamed_label))
        if meaning(name).startswith(UNKNOWN) and meaning(name).removeprefix(UNKNOWN).isdecimal() and not is_own:
            raise MicronilmError(f"there is no `{name}` to merge with; give a listed name, or a new one")


def result_key(first_rows: "pd.DataFrame") -> str:
    """A result is known again by its first row, and by its headings."""
    return f"result {first_rows['time'].iloc[0]:.0f} {first_rows['mains'].iloc[0]:.0f}"


def _kind_of(name: str) -> str:
    if not (kind := kind_called(name)):
        raise MicronilmError(f"{name!r} is not a kind that can be recognised; choose from {', '.join(KINDS)}")
    return kind
