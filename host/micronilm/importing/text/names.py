"""Column names: comparing them however they are spelled, and reading a unit from them."""

import re
import unicodedata

from micronilm.table.flows import GRID, RESERVED
from micronilm.table.units import Unit
from nilmcore.limits import MOST_NAME_BYTES

_UNIT_AT_END = r"(?i)\s*[(\[]k?wh?[)\]]$|[ _]k?wh?$"
_UNIT_WORDS = {
    Unit.KWH: r"k ?whs?|kilowatt ?hours?",
    Unit.WH: r"whs?|watt ?hours?",
    Unit.KW: r"k ?w|k ?watts?|kilowatts?|kva",
    Unit.W: r"watts?|wattage|va|(?<!\w )w|w(?! \w)",
    Unit.A: r"amps?|amperes?|(?<=current )a$",
}


def words(name: str) -> str:
    """`Home-Mains_A (kW)` gives `home mains a kw`."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    kept = (letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in folded)
    return " ".join("".join(kept).split())


def unit_in(name: str) -> Unit | None:
    spelled = words(name)
    stated = next((unit for unit, pattern in _UNIT_WORDS.items() if re.search(rf"\b(?:{pattern})\b", spelled)), None)
    return stated or (Unit.A if re.search(r"\[A\]$", name) else None)  # "(A)" is as often a phase


def without_unit(name: str) -> str:
    return " ".join(re.sub(rf"\b(?:{'|'.join(_UNIT_WORDS.values())})\b", "", words(name)).split())


def tidy(name: str) -> str:
    """A name for the table, with room left for a number that tells it from its twins."""
    return without_unit(name).replace(" ", "_").encode()[: MOST_NAME_BYTES - 4].decode(errors="ignore").strip("_")


def table_names(header: list[str]) -> list[tuple[str, Unit | None]]:
    """A table's names and units. How it spells `mains` or `grid` shows whether it was re-cased or had units put on."""
    key, mains = next((key, name) for key in ("mains", GRID) for name in header if without_unit(name) == key)
    reserved = {words(name): name for name in RESERVED}
    named = []
    for cell in header:
        name = re.sub(_UNIT_AT_END, "", cell) if words(mains) != key else cell
        unit = unit_in(cell[len(name) :])
        named.append((name if key in mains else reserved.get(words(name), name.lower()), unit))
    return named
