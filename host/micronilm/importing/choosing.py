"""Which channels are the mains, the generation and the appliances."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain, count
from pathlib import Path

from micronilm.errors import MicronilmError
from micronilm.importing.channel import Channel, Key, stem_of
from micronilm.importing.layouts.catalogue import Role, fits
from micronilm.importing.notes import Notes
from micronilm.importing.options import ConvertOptions, NeedsFlag
from micronilm.importing.text.names import tidy, without_unit, words
from micronilm.table.flows import BOTH_WAYS, FLOWS, GRID, RESERVED
from micronilm.wording import listed

Sum = list[list[Channel]]  # terms that add up; each term is one series, perhaps spread over several files

NAMES_USE = r".*\b(consum\w+|usage|used?|load|house|household|verbruik|verbrauch)\b.*"
NAMES_IMPORT = r".*\b(import(ed)?|grid|offtake|purchased|net)\b.*"
_LEG_OR_TARIFF = (
    r"\b(?:(?:phase|leg|tariff|[lt])? ?\d+|(?:phase )?[abc]|day|night|(?:off )?peak|low|normal|high)\b|\B\d\b"
)
_COARSENESS = {
    r"(binary sensor|switch|input boolean|light) .*": 3,
    r".* energy( (total|today|daily|import|export|tariff|t?\d))*": 2,
    r".* ((total|daily|today s|month s) consumption|summation delivered)": 2,
    r".* (current|amps?|apparent ?power)": 1,
}


@dataclass
class Choice:
    mains: Sum
    export: Sum
    generation: Sum
    appliances: dict[str, Sum]
    unused_generation: list[Channel]  # to suggest, if the mains turns out negative
    mains_is_named: bool  # by the user, in a flag or as a table's column
    grid: Sum  # another series in the mains' file, for what is drawn from the grid
    both_ways: Sum  # a table's
    is_table: bool  # the mains and the generation are a table's own columns, which need no guessing
    counts_generation: bool = False  # set once the mains is read

    def appliance_channels(self) -> list[Channel]:
        return [channel for terms in self.appliances.values() for channel in flat(terms)]

    def keys_by_column(self) -> dict[str, list[Key]]:
        return {name: keys_of(terms) for name, terms in self.appliances.items()}


def choose(channels: list[Channel], options: ConvertOptions, notes: Notes) -> Choice:
    generation = select(channels, options.generation, "--generation", Role.GENERATION)
    appliances = {
        name: select(channels, each, "--appliance", Role.APPLIANCE) for name, each in options.appliances.items()
    }
    if reserved := [name for name in appliances if name in RESERVED or not name.strip()]:
        raise MicronilmError(f"an appliance cannot be called {reserved[0]!r}; give --appliance another name")
    taken = flat([*generation, *chain(*appliances.values())])
    free = [channel for channel in channels if channel not in taken]
    mains = select(channels, options.mains, "--mains", Role.MAINS) or terms_of(_likely_mains(free, notes))
    export = select(channels, options.export, "--export", Role.EXPORT) or terms_of(_export_beside(flat(mains), free))
    if flat(mains)[0].layout.states_roles and not (generation or options.mains or options.import_only):
        generation = terms_of([each for each in free if each.layout.states_roles and each.rule.role == Role.GENERATION])
    is_table = mains[0][0].layout.is_table and mains[0][0].name in ("mains", GRID) and not generation
    stated = [each for each in free if each.layout.is_table and each.name in FLOWS and each not in flat(mains)]
    grid = terms_of([each for each in stated if each.name == GRID and is_table])
    if options.import_only:
        mains, grid = grid or mains, []
    elif is_table:
        generation = terms_of([each for each in stated if each.name != GRID])
    has_grid = bool(grid) or mains[0][0].layout.is_table and mains[0][0].name == GRID
    both_ways = terms_of([each for each in free if has_grid and each.layout.is_table and each.name == BOTH_WAYS])
    taken += flat(mains + export + generation + grid + both_ways)
    for flag, terms in (("--mains", mains), ("--export", export), ("--generation", generation)):
        _refuse_twins(terms, flag, getattr(options, flag[2:]))
    if not appliances:
        meters = {_short_name(each) for each in taken if each.layout.on_change}  # their other entities are no plugs
        plugs = [each for each in channels if each.rule.role == Role.APPLIANCE and each not in taken]
        twins = {each.key for each in taken}
        appliances = _by_name([each for each in plugs if _short_name(each) not in meters and each.key not in twins])
        taken += flat(list(chain(*appliances.values())))
    if unused := [channel for channel in channels if channel not in taken]:
        notes.add(f"Not used: {listed(channel.name for channel in unused)}.")
    generating = [channel for channel in unused if channel.rule.role == Role.GENERATION]
    is_named = bool(options.mains) or mains[0][0].layout.is_table and mains[0][0].name == "mains"
    imports = [each for each in unused if each.rule.role == Role.MAINS and fits(NAMES_IMPORT, each.name)]
    if not is_table:
        grid = terms_of(finest([each for each in imports if each.path in {one.path for one in flat(mains)}]))
    return Choice(mains, export, generation, appliances, generating, is_named, grid, both_ways, is_table)


def _refuse_twins(terms: Sum, flag: str, given: str | Sequence[str]) -> None:
    """Columns of one name may be two legs, or one meter's totals at two rates."""
    said = words(given if isinstance(given, str) else " ".join(given))
    for (path, name), times in Counter(channel.key for channel in flat(terms)).items():
        places = [alias for channel in flat(terms) if channel.key == (path, name) for alias in channel.aliases]
        if times > 1 and not all(place in said for place in places):
            raise NeedsFlag(
                f"{path} has {times} columns called {name!r}, which may count the same energy; "
                f"give {flag} one of {listed(places)}, or several to add up"
            )


def flat(terms: Sum) -> list[Channel]:
    return list(chain(*terms))


def keys_of(terms: Sum) -> list[Key]:
    return [channel.key for channel in flat(terms)]


def select(channels: list[Channel], columns: str | Sequence[str], flag: str, role: Role | None = None) -> Sum:
    """What a flag names. A file's name stands for its channels in that role, if it has any."""
    terms: Sum = []
    for column in [columns] if isinstance(columns, str) else columns:
        found = _by_column(channels, column) or _by_values_column(channels, column, flag, role)
        if found := found or _by_file(channels, column, role) or _by_pattern(channels, column):
            terms += [term for term in terms_of(found) if term not in terms]
        elif len(parts := re.split(r"\s*[+,]\s*", column)) > 1:
            terms += select(channels, parts, flag, role)
        else:
            raise NeedsFlag(f"no series is called {column!r}; give {flag} one or more of {_offered(channels)}")
    return terms


def _file_names(channel: Channel) -> list[str]:
    return [str(channel.path), channel.path.name, stem_of(channel.path)]


def _by_column(channels: list[Channel], column: str) -> list[Channel]:
    """By the exact name, or else by the name in any spelling, without its unit, or as the table would have it."""

    def exact(channel: Channel) -> list[str]:
        names = (channel.name, *channel.aliases)
        return [*names, *(f"{file}:{name}" for name in names for file in _file_names(channel))]

    def loose(channel: Channel) -> list[str]:
        return [without_unit(channel.name), _short_name(channel), channel.name.removeprefix("column ")]

    found = [channel for channel in channels if column in exact(channel)]
    for names in (exact, loose) if "*" not in column and words(column) else ():
        found = found or [channel for channel in channels if words(column) in map(words, names(channel))]
    return found


def _by_values_column(channels: list[Channel], column: str, flag: str, role: Role | None) -> list[Channel]:
    """A long file's column of values stands for its only series, or for those that are plainly in that role."""
    inside = {each: each.held_in[1] for each in channels if each.held_in and words(each.held_in[0]) == words(column)}
    usable = [each for each in inside if each.rule.role not in (Role.UNUSED, Role.EXPORT)] or list(inside)
    if role is None or len(terms_of(usable)) <= 1:
        return usable if role else list(inside)
    if found := [each for each in inside if each.rule.role == role != Role.APPLIANCE]:
        return found
    raise NeedsFlag(
        f"{column!r} holds several series, which the column {inside[usable[0]]!r} tells apart; "
        f"give {flag} one of {_offered(list(inside))}, or several to add up"
    )


def _by_file(channels: list[Channel], file: str, role: Role | None) -> list[Channel]:
    inside = [channel for channel in channels if str(Path(file)) in _file_names(channel)]
    if role is None:
        return inside
    by_role = ([channel for channel in inside if channel.rule.role == each] for each in (role, Role.APPLIANCE, *Role))
    return next((found for found in by_role if found), [])


def _by_pattern(channels: list[Channel], pattern: str) -> list[Channel]:
    pattern = pattern.casefold().replace("[", "[[]")
    return [each for each in channels if any(fnmatchcase(name.casefold(), pattern) for name in (each.name, each.label))]


def _offered(channels: list[Channel]) -> str:
    several_files = len({channel.source for channel in channels}) > 1
    return listed(f"{each.path.name}:{each.name}" if several_files else each.name for each in channels)


def _told_apart_by(channels: list[Channel]) -> str:
    keys = [each.held_in[1] for each in channels if each.held_in and not each.layout.series]
    return f" The column {listed(keys)} names several." if keys else ""


def terms_of(channels: list[Channel]) -> Sum:
    """Channels of one label in different files continue one another; within a file they are different things."""
    terms: dict[tuple[str, int], list[Channel]] = defaultdict(list)
    seen: Counter[tuple[str, Path]] = Counter()
    for channel in channels:
        label = without_unit(channel.label)
        seen[label, channel.path] += 1
        terms[label, seen[label, channel.path]].append(channel)
    return list(terms.values())


def _legs_in(channel: Channel) -> tuple[str, ...]:
    return tuple(re.findall(_LEG_OR_TARIFF, without_unit(channel.label)))


def _likely_mains(channels: list[Channel], notes: Notes) -> list[Channel]:
    """One whole, or else its legs and tariffs; or the only series there is."""
    named = finest([channel for channel in channels if channel.rule.role == Role.MAINS])
    if tables := [channel for channel in named if channel.layout.is_table and channel.name in ("mains", GRID)]:
        return [channel for channel in tables if channel.name == "mains"] or tables
    if stated := [each for each in channels if each.layout.states_roles and each.rule.role == Role.MAINS]:
        return stated
    uses = [each for each in channels if each.rule.role == Role.TOTAL and fits(NAMES_USE, each.name)]
    generates = any(each.rule.role == Role.GENERATION and each.path == use.path for each in channels for use in uses)
    if generates and len(terms_of(uses)) == 1 and all(fits(NAMES_IMPORT, each.name) for each in named):
        return uses  # a solar monitor has done the sum
    wholes = {" ".join(re.sub(_LEG_OR_TARIFF, "", without_unit(channel.label)).split()) for channel in named}
    if len(wholes) == 1:
        return [channel for channel in named if not _legs_in(channel)] or named
    likely = named or [each for each in channels if each.rule.role not in (Role.EXPORT, Role.UNUSED)] or channels
    if not likely or all(channel.layout.is_table for channel in likely):
        raise NeedsFlag("no series of numbers is left for the mains; check that column, or name another with --mains")
    if len(terms_of(likely)) == 1:
        notes.add(f"{likely[0].name!r} is the only series of its kind, so it is taken as the mains.")
        return likely
    raise NeedsFlag(
        f"which series is the whole house?{_told_apart_by(likely)} "
        f"Give --mains one of {_offered(likely)}, or several to add up"
    )


def _export_beside(mains: list[Channel], channels: list[Channel]) -> list[Channel]:
    """What the mains' own meter counted the other way: in its files, and not of a leg that is left out."""
    sources, legs = {channel.source for channel in mains}, {_legs_in(channel) for channel in mains}
    beside = [channel for channel in channels if channel.source in sources and channel not in mains]
    if mains[0].layout.states_roles:
        return [channel for channel in beside if channel.rule.role == Role.EXPORT]
    other_legs = {_legs_in(channel) for channel in beside if channel.rule.role != Role.EXPORT} - legs - {()}
    return finest([each for each in beside if each.rule.role == Role.EXPORT and _legs_in(each) not in other_legs])


def finest(channels: list[Channel]) -> list[Channel]:
    """A plug may report its power, current, energy and on/off: the first of these serves best."""
    coarseness = [next((rank for key, rank in _COARSENESS.items() if fits(key, each.name)), 0) for each in channels]
    return [channel for channel, rank in zip(channels, coarseness, strict=True) if rank == min(coarseness)]


def _short_name(channel: Channel) -> str:
    if channel.layout.is_table and not channel.layout.guess_roles:
        return channel.name
    short = re.fullmatch(channel.layout.short_name, channel.label, re.IGNORECASE | re.DOTALL)
    return tidy(short[1] if short else channel.label) or "appliance"


def _by_name(channels: list[Channel]) -> dict[str, Sum]:
    """Each appliance under a name of its own."""
    groups: dict[str, list[Channel]] = defaultdict(list)
    for channel in channels:
        groups[_short_name(channel)].append(channel)
    appliances: dict[str, Sum] = {}
    for name, group in groups.items():
        terms = terms_of(finest(group))
        if group[0].layout.parts_add_up and name not in RESERVED:
            appliances[name] = terms
            continue
        for term in terms[:1] if group[0].layout.on_change else terms:  # one plug's entities, or circuits of one name
            reserved = () if term[0].layout.is_table else RESERVED  # a result has `other` of its own
            numbered = (f"{name}_{number}" for number in count(2) if f"{name}_{number}" not in groups)
            free = next(each for each in chain([name], numbered) if each not in appliances and each not in reserved)
            appliances[free] = [term]
    return appliances
