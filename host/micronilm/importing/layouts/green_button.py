"""Green Button XML (NAESB ESPI): an Atom feed whose links tie blocks of readings to the type that explains them."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from micronilm.errors import MicronilmError
from micronilm.importing.channel import Channel
from micronilm.importing.layouts.catalogue import layout_called
from micronilm.importing.layouts.intervals import interval_channel
from micronilm.importing.notes import Notes
from micronilm.importing.options import MOST_XML_BYTES, NoReadings
from micronilm.importing.text.numbers import Floats
from micronilm.importing.text.source import Source
from micronilm.table.units import Unit

# ESPI's codes
_UNITS = {"72": Unit.WH, "38": Unit.W}
_FLOWS = {"0": "import", "1": "import", "4": "net", "19": "export"}
_ELECTRICITY = ("0", "1", "2")
_RUNNING_TOTALS = ("1", "2", "3", "9")

Interval = tuple[float, float, float]  # its start, length and value; NaN for what the reading does not state


@dataclass
class _Entry:
    links: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by relation
    reading_type: dict[str, str] | None = None
    intervals: list[Interval] = field(default_factory=list)
    spans: list[tuple[float, float, int]] = field(default_factory=list)  # each block's start, length and end in those


def channels_in(source: Source, notes: Notes) -> list[Channel]:
    path, layout = source.path, layout_called("Green Button")
    entries = _entries(source)
    types = [entry for entry in entries if entry.reading_type is not None]
    by_link = {href: entry for entry in entries if not entry.intervals for href in entry.links["related"]}
    series: dict[tuple[str, str], dict[tuple[bool, Unit], list[Floats]]] = defaultdict(lambda: defaultdict(list))
    for block in (entry for entry in entries if entry.intervals):
        kind = _type_of(block, by_link, types, source)
        unit, flow = _UNITS.get(kind.get("uom", "")), _FLOWS.get(kind.get("flowDirection", "1"))
        if unit and flow and kind.get("commodity", "1") in _ELECTRICITY:
            owner, found, _ = "".join((block.links["up"] + block.links["self"])[:1]).partition("/MeterReading")
            scale = 10.0 ** _power_of_ten(kind, source)
            is_total = kind.get("accumulationBehaviour") in _RUNNING_TOTALS
            series[owner if found else "", flow][is_total, unit].append(_placed(block, kind, source) * (1, 1, scale))
    if not series:
        raise NoReadings(f"{path} is XML without Green Button readings of electricity; download those, or the CSV")
    notes.add(f"{path.name}: read as {layout.name}.")
    meters = list(dict.fromkeys(meter for meter, _ in series))
    channels = []
    for (meter, flow), kinds in series.items():
        if flow != "net" or (meter, "import") not in series:
            name = flow if len(meters) == 1 else f"{flow} {meters.index(meter) + 1}"
            is_total, unit = min(kinds, key=lambda kind: (kind[0], kind[1] != Unit.WH))
            intervals = np.concatenate(kinds[is_total, unit])
            # Some utilities mark plain intervals as running totals.
            counter = is_total and (np.diff(intervals[intervals[:, 0].argsort(), 2]) < 0).mean() < 0.1
            rule = replace(layout.rule_for(name), unit=unit, counter=bool(counter))
            channels.append(interval_channel(name, path, layout, rule, intervals))
    return channels


def _placed(entry: _Entry, kind: dict[str, str], source: Source) -> Floats:
    """Rows of start, end and value. Readings with no period of their own follow one another through their block."""
    starts_s, lengths_s, values = np.array(entry.intervals).T
    (usual_s,), first = _numbers(kind, source, "intervalLength"), 0
    for block_s, block_length_s, end in entry.spans:
        rows, first = slice(first, end), end
        step_s = usual_s if usual_s > 0 else block_length_s / max(1, rows.stop - rows.start)
        lengths_s[rows] = np.where(np.isnan(lengths_s[rows]), step_s, lengths_s[rows])
        following_s = block_s + lengths_s[rows].cumsum() - lengths_s[rows]
        starts_s[rows] = np.where(np.isnan(starts_s[rows]), following_s, starts_s[rows])
    if not np.isfinite(starts_s + lengths_s).all() or not (lengths_s > 0).any():
        raise MicronilmError(f"{source.path} does not say when its readings were taken; download the CSV instead")
    return np.column_stack([starts_s, starts_s + lengths_s, values])


def _numbers(cells: dict[str, str], source: Source, *names: str) -> list[float]:
    numbers = []
    for name in names:
        try:
            numbers.append(float(cells.get(name, "nan")))
        except ValueError as error:
            fault = f"has the {name} {cells[name][:40]!r}, which is no number"
            raise MicronilmError(f"{source.path} {fault}; download the CSV instead") from error
    return numbers


def _type_of(block: _Entry, by_link: dict[str, _Entry], types: list[_Entry], source: Source) -> dict[str, str]:
    """A MeterReading entry links to its blocks and to their ReadingType."""
    collections = block.links["up"] + [href.rpartition("/")[0] for href in block.links["self"]] + block.links["self"]
    related = [href for each in collections if each in by_link for href in by_link[each].links["related"]]
    linked = [entry for entry in types if set(entry.links["self"]) & set(related)] or types
    if not linked or any(entry.reading_type != linked[0].reading_type for entry in linked):
        raise MicronilmError(f"{source.path} does not link its readings to one ReadingType; download the CSV instead")
    return linked[0].reading_type or {}


def _power_of_ten(kind: dict[str, str], source: Source) -> int:
    spelled = kind.get("powerOfTenMultiplier", "0")
    if spelled not in map(str, range(-12, 13)):
        raise MicronilmError(f"{source.path} has the powerOfTenMultiplier {spelled[:20]!r}; download it again")
    return int(spelled)


def _entries(source: Source) -> list[_Entry]:
    if source.stored.stat().st_size > MOST_XML_BYTES:
        raise MicronilmError(f"{source.path} passes the limit of {MOST_XML_BYTES // 10**6} MB; download a shorter span")
    entries = [_Entry()]
    try:
        for _, element in iterparse(source.stored):
            entry, tag = entries[-1], _tag_of(element)
            if tag == "IntervalReading":
                start_s, length_s, value = _numbers(_cells_of(element), source, "start", "duration", "value")
                entry.intervals.append((start_s // 1, length_s, value))
                element.clear()
            elif tag == "IntervalBlock":
                start_s, length_s = _numbers(_cells_of(element), source, "start", "duration")
                entry.spans.append((start_s // 1, length_s, len(entry.intervals)))
            elif tag == "ReadingType":
                entry.reading_type = _cells_of(element)
            elif tag == "entry":
                for link in element.iterfind("{*}link"):
                    entry.links[link.get("rel", "")].append(link.get("href", "").rstrip("/"))
                entries.append(_Entry())
                element.clear()
    except DefusedXmlException as error:
        raise MicronilmError(f"{source.path} declares XML entities, which Green Button never does; check it") from error
    except (ParseError, LookupError, ValueError) as error:
        raise MicronilmError(f"{source.path} is not whole Green Button XML ({error}); download it again") from error
    return entries


def _tag_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _cells_of(element: Element) -> dict[str, str]:
    return {_tag_of(each): text for each in element.iter() if (text := (each.text or "").strip())}
