"""Each part's energy hour by hour: as the report saw it when it was last revised, and from then on as it was booked.

A part's key is an appliance's number, `always_on` or `other`; or a kind, in hours that have only statistics. Whose it
is now is looked up each time, so a name, a merge or a rejection reaches the past at once.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from micronilm.home.appliances import Appliance, Home
from micronilm.home.kinds import KINDS
from micronilm.service.history import MAINS
from micronilm.service.journal import MEASURED, MINUTE_S, PART, Journal
from micronilm.service.state import TALLY
from micronilm.table.flows import BATTERY
from micronilm.table.units import HOUR_S, JOULES_PER_WH, LATEST_S

ALWAYS_ON, OTHER = "always_on", "other"

_VERSION = 1


class Tally(BaseModel):
    version: int = _VERSION
    until_s: int = 0
    hours: list[int] = []
    wh: dict[str, list[float]] = {}  # by each part's key, for each of the hours


def read_tally(folder: Path) -> Tally | None:
    """None if it must be made again."""
    with suppress(FileNotFoundError, ValidationError):
        tally = Tally.model_validate_json((folder / TALLY).read_bytes())
        if tally.version == _VERSION and all(len(each) == len(tally.hours) for each in tally.wh.values()):
            return tally
    return None


def hours_of(tally: Tally, journal: Journal, home: Home) -> dict[str, dict[int, float]]:
    """The watt-hours in each hour, by the keys that `shown_as` gives."""
    hours: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for key, each_wh in tally.wh.items():
        own = hours[shown_as(key, home)]
        for hour, wh in zip(tally.hours, each_wh, strict=True):
            own[hour] += wh
    for hour, amounts in booked_since(tally.until_s, journal):
        for key, wh in parts_wh(amounts, home).items():
            hours[shown_as(key, home)][hour] += wh
    return {key: own for key, own in hours.items() if any(own.values())}


def booked_since(since_s: int, journal: Journal) -> Iterator[tuple[int, Counter[tuple[str, str]]]]:
    """Each hour, with the sum of each of the journal's columns in it. Of a battery, only what it gave."""
    hours: dict[int, Counter[tuple[str, str]]] = defaultdict(Counter)
    for hour, kind, key, amounts in journal.read(since_s // HOUR_S, int(LATEST_S) // HOUR_S):
        minute, passed_s = divmod(max(since_s - hour * HOUR_S, 0), MINUTE_S)
        counted = [max(each, 0) for each in amounts] if (kind, key) == (MEASURED, BATTERY) else amounts
        hours[hour][kind, key] = sum(counted[minute:]) - counted[minute] * passed_s // MINUTE_S
    return iter(sorted(hours.items()))


def parts_wh(amounts: Mapping[tuple[str, str], int], home: Home) -> dict[str, float]:
    """Of the journal's columns. They add up to the mains."""
    parts: dict[str, float] = {}
    for (kind, account), amount in amounts.items():
        if kind == PART and ((one := home.having(account=account)) or account == ALWAYS_ON):
            parts[str(one.identity) if one else account] = amount / JOULES_PER_WH
    return parts | {OTHER: max(amounts.get((MEASURED, MAINS), 0) / JOULES_PER_WH - sum(parts.values()), 0)}


def shown_as(key: str, home: Home) -> str:
    """The key of the whole that this part now counts as. A load that nobody has a name for counts as `other`."""
    if key == ALWAYS_ON:
        return key
    if not (one := appliance_of(key, home)):
        return key if key in KINDS and key not in home.lacked_kinds else OTHER  # out of season since we began
    whole = home.whole(one)
    is_known = whole.is_recognised or home.is_vouched_for(whole)
    if key in KINDS and not (is_known or one.is_seen or home.is_rejected(one)):
        return key
    return str(whole.identity) if is_known and not home.is_rejected(whole) else OTHER


def appliance_of(key: str, home: Home) -> Appliance | None:
    return home.having(identity=int(key)) if key.isdecimal() else home.having(kind=key)


def is_a_key(text: str) -> bool:
    return text.isdecimal() or text in (ALWAYS_ON, OTHER, *KINDS)
