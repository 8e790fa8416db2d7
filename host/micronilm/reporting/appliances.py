"""What each column of a result stands for, and how far its name and its figures can be trusted."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache

import pandas as pd

from micronilm.discovery.labels import REGIONS, load_map
from micronilm.home import appliances as known
from micronilm.home.appliances import TRUSTED_FROM, Home, result_key
from micronilm.home.file import EARLIER
from micronilm.home.kinds import KINDS, kind_called
from micronilm.table.flows import supply_of
from micronilm.table.frames import appliance_names
from micronilm.wording import label, listed
from nilmcore.discovery.portrait import UNKNOWN

_log = logging.getLogger(__name__)

_LEFT_OFF = (
    "This result was not saved with these finds, so what you said of %s may be of another load, and is left off. "
    "Make the result again with `discover --finds`."
)
_BY_NUMBER = (
    "What you said of %s is put on by number, as the earlier release that saved these finds kept no note of its "
    "results. If this one is from another `discover`, make it again with `discover --finds`."
)


class Basis(StrEnum):
    MEASURED = "measured"  # by a meter of its own
    ESTIMATED = "estimated"  # from the mains
    GUESSED = "guessed"  # estimated, under a name that nobody has confirmed
    UNKNOWN = "unknown"  # estimated, with no name


@dataclass(frozen=True)
class Appliance:
    name: str
    basis: Basis
    kind: str = ""  # one of the recogniser's, if the name or the guess tells
    confidence: int = 0  # per cent, of a guess; 0 if the finds were not given
    candidates: tuple[str, ...] = ()
    title: str = ""  # in place of the name

    @property
    def is_trusted(self) -> bool:
        return self.basis in (Basis.MEASURED, Basis.ESTIMATED) or self.confidence >= TRUSTED_FROM

    @property
    def label(self) -> str:
        return (self.title or label(self.name)) + ("?" if self.basis == Basis.GUESSED and not self.is_trusted else "")


class Naming:
    """Gives a result's columns the names that they have now, which the owner may have given since it was written."""

    def __init__(self, first: pd.DataFrame, home: Home | None) -> None:
        self.appliances: dict[str, Appliance] = {}
        self._headings: dict[str, list[str]] = {}
        # Only what micronilm wrote has `other`. The finds say nothing of a table's plugs.
        owners = _owners(first, home) if home and "other" in first else {}
        for heading in appliance_names(first):
            owner = owners.get(heading)
            if home and (home.is_rejected(owner) if owner else "other" in first and heading in home.lacks):
                continue  # its watts go to `other`
            appliance = _of_owner(owner) if owner else _of_heading(heading, first)
            if not owner and any(other.label == heading for other in owners.values()):
                appliance = replace(appliance, name=f"{heading} (this result's)")
            self.appliances.setdefault(appliance.name, appliance)
            self._headings.setdefault(appliance.name, []).append(heading)
        if home and appliance_names(first) and not owners:
            _log.warning("The finds name none of the result's columns. Are they from the same `discover`?")

    def applied(self, chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Columns that share a name add up."""
        for chunk in chunks:
            supply = supply_of(chunk)
            named = {
                name: chunk[headings].sum(axis=1) if len(headings) > 1 else chunk[headings[0]]
                for name, headings in self._headings.items()
            }
            always_on = {"always_on": chunk["always_on"]} if "always_on" in chunk else {}
            renamed = pd.DataFrame(dict(supply) | always_on | named, copy=False)
            renamed.attrs = supply.attrs
            yield renamed


def _owners(first: pd.DataFrame, home: Home) -> dict[str, known.Appliance]:
    """By heading. Every discovery counts from 1, so a number means something only in a result that the home knows."""
    headings = appliance_names(first)
    if own := _remembered(headings, home, result_key(first)):
        return {heading: home.whole(one) for heading, one in own.items()}
    earlier = _remembered(headings, home, EARLIER)
    called = earlier or {heading: one for heading in headings if (one := home.called(heading))}
    numbered = [h for h, one in called.items() if _suggestion_in(h) or h.rpartition("_")[2] == str(one.identity)]
    spoken_of = {one.identity for one in home.appliances if home.is_named(one) or home.is_rejected(one)}
    if doubtful := [heading for heading in numbered if called[heading].identity in spoken_of]:
        _log.warning(_BY_NUMBER if earlier else _LEFT_OFF, listed(doubtful))
    return {heading: home.whole(one) for heading, one in called.items() if earlier or heading not in numbered}


def _remembered(headings: list[str], home: Home, key: str) -> dict[str, known.Appliance]:
    """All of them, or none."""
    numbers = home.headings.get(key, {})
    return {heading: home[numbers[heading]] for heading in headings} if {*headings} <= numbers.keys() else {}


def _of_owner(owner: known.Appliance) -> Appliance:
    if owner.name:
        return Appliance(owner.label, Basis.ESTIMATED, _kind_in(owner.name))
    if owner.suggestion == UNKNOWN:
        return Appliance(owner.label, Basis.UNKNOWN, candidates=tuple(owner.candidates))
    return Appliance(owner.label, Basis.GUESSED, kind_called(owner.suggestion), owner.confidence)


def _of_heading(heading: str, first: pd.DataFrame) -> Appliance:
    if "other" not in first:
        return Appliance(heading, Basis.MEASURED, _kind_in(heading))
    if _suggestion_in(heading) == UNKNOWN:
        return Appliance(heading, Basis.UNKNOWN)
    # Numbered finds give `discover` away, and then a column such as `fridge` is its guess too.
    is_discovered = "always_on" in first and any(map(_suggestion_in, appliance_names(first)))
    is_guess = is_discovered and (_suggestion_in(heading) or heading in _suggestions())
    return Appliance(heading, Basis.GUESSED if is_guess else Basis.ESTIMATED, _kind_in(heading))


def _suggestion_in(heading: str) -> str:
    """`kettle` for `kettle_4`; "" for what is not the label of a find."""
    suggestion, _, number = heading.rpartition("_")
    return suggestion if number.isdecimal() and suggestion in _suggestions() else ""


def _kind_in(name: str) -> str:
    """By its last words, so that "Garage freezer 2" is a fridge and "Fridge light" is not."""
    words = re.findall(r"[a-z]+", name.lower())
    return next(filter(None, (kind_called(" ".join(words[first:])) for first in range(len(words)))), "")


@cache
def _suggestions() -> frozenset[str]:
    return frozenset([UNKNOWN, *KINDS, *(cell.name for region in REGIONS for cell in load_map(region).cells)])
