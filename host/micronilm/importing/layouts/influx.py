"""InfluxDB 2's annotated CSV: tables one below the other, each with a header of its own and a series told by tags."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from micronilm.errors import MicronilmError
from micronilm.importing.layouts.catalogue import fits
from micronilm.importing.layouts.rewriting import Rewritten
from micronilm.importing.options import MOST_COLUMNS
from micronilm.importing.text.names import words
from micronilm.importing.text.outline import Head

_NOT_TAGS = {"", "table", "_start", "_stop", "_time", "_value"}
_UNIT = r"k?(wh?|va)|a|v|c|m3|k?varh?"  # Home Assistant names each measurement after its unit

Tags = tuple[tuple[str, str], ...]


def rewritten(head: Head) -> Rewritten | None:
    header = next(filter(None, map(_as_header, head.rows)), None)
    if header is None:
        return None
    series = _series_in(head)
    labels, has_rivals = _labels_of(series)
    readings = ([time, *labels[tags], value] for time, tags, value in _records(head))
    rows = chain([["time", "series", "unit", "value"]], readings)
    return Rewritten("InfluxDB, from Home Assistant" if "entity_id" in header else "InfluxDB", rows, has_rivals)


def _as_header(row: list[str]) -> list[str] | None:
    names = [cell.lower() for cell in row]
    return names if "_time" in names and "_value" in names else None


def _records(head: Head) -> Iterator[tuple[str, Tags, str]]:
    header, defaults = list[str](), list[str]()
    for row in head.all_rows():
        if names := _as_header(row):
            header = names
        elif row and row[0].lower() == "#default":
            defaults = ["", *row[1:]]
        elif header and any(row) and not row[0].startswith("#"):
            cells = {name: cell or default for name, cell, default in zip_longest(header, row, defaults, fillvalue="")}
            tags = tuple((name, cell) for name, cell in cells.items() if name not in _NOT_TAGS and cell)
            if cells.get("_time"):
                yield cells["_time"], tags, cells.get("_value", "")


def _series_in(head: Head) -> dict[Tags, dict[str, str]]:
    series: dict[Tags, dict[str, str]] = {}
    spellings: dict[Tags, dict[str, str]] = {}
    for _, tags, _ in _records(head):
        if tags not in series:
            series[tags] = spellings.setdefault(tuple((tag, words(cell)) for tag, cell in tags), dict(tags))
        if len(series) > 4 * MOST_COLUMNS:
            raise MicronilmError(f"{head.source.path} has over {MOST_COLUMNS} series; query fewer")
    return series


def _labels_of(series: dict[Tags, dict[str, str]]) -> tuple[dict[Tags, list[str]], bool]:
    """Each series' name and unit, and whether one comes in several results, such as `mean` and `max`."""
    every_tag = {tag for tags in series.values() for tag in tags} - {"result"}
    varying = {tag for tag in every_tag if len({tags.get(tag) for tags in series.values()}) > 1}
    names = {key: (_name_of(tags, varying), tags.get("result", "")) for key, tags in series.items()}
    subjects = {name for name, _ in names.values()}
    has_rivals = len({(name, words(result)) for name, result in names.values()}) > len(subjects)
    kept = slice(1) if not has_rivals else slice(1, 2) if len(subjects) == 1 else slice(2)
    return {key: [" ".join(names[key][kept]), _unit_of(tags)] for key, tags in series.items()}, has_rivals


def _name_of(tags: dict[str, str], varying: set[str]) -> str:
    field = "" if words(named := tags.get("_field", "")) == "value" else named
    if "entity_id" in tags:
        return f"{tags['entity_id']} {field}".strip()
    own = [cell for tag, cell in tags.items() if tag in varying and tag != "_field"]
    return " ".join([*own, field]).strip() or tags.get("_measurement", "value")


def _unit_of(tags: dict[str, str]) -> str:
    """An entity's other fields, its attributes, are not in the unit of its state."""
    stated = (tags.get(tag, "") for tag in ("unit", "unit_of_measurement", "_measurement"))
    is_attribute = "entity_id" in tags and words(tags.get("_field", "value")) != "value"
    return "" if is_attribute else next((cell for cell in stated if fits(_UNIT, cell)), "")
