"""Name maps: which appliance a pulse is, in one part of the world.

Finds in a region of ours are named by the suggester, which was trained. Its written map serves the paper's method, and
owners who would rather write their own.
"""

import tomllib
from array import array
from dataclasses import dataclass
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from micronilm.errors import MicronilmError
from nilmcore.discovery.learner import Learner
from nilmcore.discovery.names import MOST_LABEL_BYTES, name_fault
from nilmcore.discovery.portrait import MOST_RULES, MOST_TRAIT
from nilmcore.discovery.traits import EUROPE, NORTH_AMERICA

_REGION_CODES = {"europe": EUROPE, "north_america": NORTH_AMERICA}
REGIONS = tuple(_REGION_CODES)
_VERSION = 1
# A map's keys, in the order of the board's traits, and what turns each into the board's unit.
_TRAITS = {"watts": 1, "minutes": 60, "per_day": 7, "rest_minutes": 60, "unrest_watts": 1}
_NEEDED = {"name", "confidence", "watts", "minutes"}


@dataclass(frozen=True)
class Cell:
    name: str
    confidence: int  # per cent
    ranges: tuple[tuple[int, int], ...]  # one for each trait, in the board's units


@dataclass(frozen=True)
class LabelMap:
    cells: tuple[Cell, ...]
    region: int | None = None  # what the suggester is told, if it names the finds and the cells do not

    def label(self, watts: float, seconds: float) -> str | None:
        """The paper's partition: by power and duration alone. Where cells overlap, the surest has the place."""
        point = (min(watts, MOST_TRAIT), min(seconds, MOST_TRAIT))
        fitting = [
            cell
            for cell in self.cells
            if all(low <= value <= high for value, (low, high) in zip(point, cell.ranges, strict=False))
        ]
        return max(fitting, key=lambda cell: cell.confidence).name if fitting else None

    def tables(self) -> tuple["array[int]", "array[int]"]:
        """The rules and the labels, as a learner holds them."""
        if self.region is not None:
            return array("H", [self.region]), array("B")
        names = list(dict.fromkeys(cell.name for cell in self.cells))
        rules = array("H")
        for cell in self.cells:
            rules.extend([names.index(cell.name), cell.confidence, *(end for ends in cell.ranges for end in ends)])
        return rules, array("B", "\n".join(names).encode())


def load_map(region: str | PathLike[str]) -> LabelMap:
    """One of `REGIONS`, or the path of a file like theirs."""
    source = files(__name__) / f"{region}.toml" if region in REGIONS else Path(region)
    if not source.is_file():
        raise MicronilmError(f"there is no name map `{region}`; give {', '.join(REGIONS)} or the path of a map file")
    try:
        document = tomllib.loads(source.read_text(encoding="utf-8"))
        entries = document.get("appliance")
        if document.get("version") != _VERSION or not isinstance(entries, list) or len(entries) > MOST_RULES:
            raise ValueError(f"it needs `version = {_VERSION}` and 1 to {MOST_RULES} [[appliance]] entries")
        cells = tuple(_cell(entry, number) for number, entry in enumerate(entries, 1))
        return LabelMap(cells, _REGION_CODES[str(region)] if region in REGIONS else None)
    except ValueError as error:
        raise MicronilmError(f"the name map {region} is not valid: {error}") from error


def blank_learner(region: str | PathLike[str] = "europe", period_s: int = 1, quantity: str = "real") -> Learner:
    """A learner that knows only its name map."""
    learner = Learner(period_s, quantity)
    learner.rules, learner.labels = load_map(region).tables()
    return learner


def _cell(entry: Any, number: int) -> Cell:
    where = f"appliance {number}"
    if not isinstance(entry, dict) or not _NEEDED <= entry.keys() <= {*_NEEDED, *_TRAITS}:
        optional = ", ".join(key for key in _TRAITS if key not in _NEEDED)
        raise ValueError(f"{where} needs name, confidence, watts and minutes, and may have only {optional}")
    name, confidence = entry["name"], entry["confidence"]
    if not isinstance(name, str) or not 0 < len(name.encode()) <= MOST_LABEL_BYTES:
        raise ValueError(f"{where} needs a name of 1 to {MOST_LABEL_BYTES} bytes")
    if fault := name_fault(name):
        raise ValueError(f"{where}: {fault}")
    if not isinstance(confidence, int) or not 0 < confidence <= 100:
        raise ValueError(f"{where} needs a whole confidence from 1 to 100")
    ranges = (_range(entry.get(key, [0, MOST_TRAIT]), unit, f"{key} of {where}") for key, unit in _TRAITS.items())
    return Cell(name, confidence, tuple(ranges))


def _range(ends: Any, unit: int, what: str) -> tuple[int, int]:
    match ends:
        case [int() | float() as low, int() | float() as high] if 0 <= low <= high:
            return round(min(low * unit, MOST_TRAIT)), round(min(high * unit, MOST_TRAIT))
    raise ValueError(f"{what} must be [lowest, highest], from 0 up")
