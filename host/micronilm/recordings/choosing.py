"""Which channels are the mains, the generation and the appliances."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from micronilm.errors import MicronilmError
from micronilm.recordings.channels import Channel
from micronilm.recordings.layouts import Role, fits
from micronilm.recordings.names import tidy, without_unit, words
from micronilm.recordings.notes import Notes, listed
from micronilm.recordings.options import ConvertOptions, NeedsFlag
from nilmcore.limits import NOT_APPLIANCES

Sum = list[list[Channel]]  # terms that add up; each term is one series, perhaps spread over several files

_LEG = (
    r"\b(?:(?:phase|leg|tariff|[lt])? ?\d+|(?:phase )?[abc]|day|night|(?:off )?peak|low|normal|high)\b|(?<=[a-z])\d\b"
)
_LESSER_MEASURES = (r"(binary sensor|switch|input boolean|light) .*", r".* (energy|k?wh)", r".* (current|amps?)")


@dataclass
class Choice:
    mains: Sum
    export: Sum
    generation: Sum
    appliances: dict[str, Sum]


def choose(channels: list[Channel], options: ConvertOptions, notes: Notes) -> Choice:
    mains = select(channels, options.mains, "--mains") or _terms(_likely_mains(channels))
    generation = select(channels, options.generation, "--generation")
    export = select(channels, options.export, "--export") or _terms(_export_beside(flat(mains), channels))
    taken = flat(mains + generation + export)
    if options.appliances:
        appliances = {name: select(channels, columns, "--appliance") for name, columns in options.appliances.items()}
        if reserved := [name for name in appliances if name in NOT_APPLIANCES or not name.strip()]:
            raise MicronilmError(f"an appliance cannot be called {reserved[0]!r}; give --appliance another name")
    else:
        appliances = _by_name([each for each in channels if each.rule.role == Role.APPLIANCE and each not in taken])
    taken += [channel for terms in appliances.values() for channel in flat(terms)]
    if unused := [channel.name for channel in channels if channel not in taken]:
        notes.add(f"Not used: {listed(unused)}.")
    return Choice(mains, export, generation, appliances)


def flat(terms: Sum) -> list[Channel]:
    return [channel for term in terms for channel in term]


def select(channels: list[Channel], columns: str | Sequence[str], flag: str) -> Sum:
    terms: Sum = []
    for column in [columns] if isinstance(columns, str) else columns:
        if found := _matching(channels, column):
            terms += [term for term in _terms(found) if term not in terms]
        elif len(parts := re.split(r"\s*[+,]\s*", column)) > 1:
            terms += select(channels, parts, flag)
        else:
            names = listed(channel.name for channel in channels)
            raise NeedsFlag(f"no series is called {column!r}; give {flag} one or more of {names}")
    return terms


def _matching(channels: list[Channel], column: str) -> list[Channel]:
    """By the first way of naming that finds any: exactly, loosely, by file, by number, or by pattern."""

    def names_of(channel: Channel) -> tuple[list[str], ...]:
        name, file = channel.name, channel.path.name
        whole_file = [str(channel.path), file, channel.file_stem] if channel.rule.role != Role.UNUSED else []
        if channel.rule.role == Role.EXPORT and sum(each.path == channel.path for each in channels) > 1:
            whole_file = []
        loosely = [without_unit(name), _short_name(channel), name.removeprefix("column ")]
        return [name, f"{file}:{name}", f"{channel.path}:{name}", f"{channel.file_stem}:{name}"], loosely, whole_file

    named = [(channel, names_of(channel)) for channel in channels]
    searches = [[channel for channel, names in named if column in names[0]]]
    if "*" not in column and words(column):
        for way in range(3):
            searches.append([channel for channel, names in named if words(column) in map(words, names[way])])
    pattern = column.casefold().replace("[", "[[]")
    searches.append([channel for channel in channels if fnmatchcase(channel.name.casefold(), pattern)])
    return next((found for found in searches if found), [])


def _terms(channels: list[Channel]) -> Sum:
    """Channels of one name in different files continue one another; within a file they are different things."""
    terms: dict[tuple[str, int], list[Channel]] = defaultdict(list)
    seen: Counter[tuple[str, str]] = Counter()
    for channel in channels:
        name = words(channel.file_stem) if channel.rule.named_by_file else without_unit(channel.name)
        seen[name, str(channel.path)] += 1
        terms[name, seen[name, str(channel.path)]].append(channel)
    return list(terms.values())


def _legs_in(channel: Channel) -> tuple[str, ...]:
    return tuple(re.findall(_LEG, without_unit(channel.name)))


def _likely_mains(channels: list[Channel]) -> list[Channel]:
    named = [channel for channel in channels if channel.rule.role == Role.MAINS]
    if tables := [channel for channel in named if channel.layout.is_table]:
        return tables
    wholes = {" ".join(re.sub(_LEG, "", without_unit(channel.name)).split()) for channel in named}
    if len(wholes) == 1:
        return [channel for channel in named if not _legs_in(channel)] or named
    likely = named or [channel for channel in channels if channel.rule.role == Role.APPLIANCE] or channels
    if len(_terms(likely)) == 1:
        return likely
    several_files = len({channel.source for channel in likely}) > 1
    names = listed(f"{each.path.name}:{each.name}" if several_files else each.name for each in likely)
    raise NeedsFlag(f"which series is the whole house? Give --mains one of {names}; repeat it to add several up")


def _export_beside(mains: list[Channel], channels: list[Channel]) -> list[Channel]:
    """What the mains' own meter counted the other way: in its files, and not of a leg that is left out."""
    sources, legs = {channel.source for channel in mains}, {_legs_in(channel) for channel in mains}
    beside = [channel for channel in channels if channel.source in sources and channel not in mains]
    other_legs = {_legs_in(channel) for channel in beside if channel.rule.role != Role.EXPORT} - legs - {()}
    return [channel for channel in beside if channel.rule.role == Role.EXPORT and _legs_in(channel) not in other_legs]


def _short_name(channel: Channel) -> str:
    if channel.rule.named_by_file:
        number = channel.name.removeprefix("column") if re.fullmatch(r"column (?!2$)\d+", channel.name) else ""
        return tidy(channel.file_stem + number) or "appliance"
    short = re.fullmatch(channel.layout.short_name, channel.name, re.IGNORECASE | re.DOTALL)
    return tidy(short[1] if short else channel.name) or "appliance"


def _by_name(channels: list[Channel]) -> dict[str, Sum]:
    """Each appliance under a name of its own, from its best measure: a plug may report power, energy and on/off."""
    groups: dict[str, list[Channel]] = defaultdict(list)
    for channel in channels:
        groups[channel.name if channel.layout.is_table else _short_name(channel)].append(channel)
    appliances: dict[str, Sum] = {}
    for name, group in groups.items():
        best = min(map(_coarseness, group))
        group = [channel for channel in group if _coarseness(channel) == best]
        for term in _terms(group):
            numbered = (f"{name}_{number}" for number in range(2, len(channels) + 3))
            reserved = name in NOT_APPLIANCES and not term[0].layout.is_table
            free = (
                name
                if name not in appliances and not reserved
                else next(n for n in numbered if n not in groups and n not in appliances)
            )
            appliances[free] = [term]
    return appliances


def _coarseness(channel: Channel) -> int:
    lesser = (len(_LESSER_MEASURES) - place for place, each in enumerate(_LESSER_MEASURES) if fits(each, channel.name))
    return next(lesser, 0)
