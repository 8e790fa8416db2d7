"""The owner's names: which are allowed, and which mean the same."""

import re
import unicodedata

from micronilm.errors import MicronilmError
from nilmcore.discovery.names import name_fault
from nilmcore.limits import MOST_NAME_BYTES, NOT_APPLIANCES

MOST_LETTERS = 48


def meaning(name: str) -> str:
    """The same for "Washing machine" and "washing_machine", and however an accent was typed."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    return "".join(letter for letter in letters if unicodedata.category(letter) not in ("Zs", "Pc", "Pd", "Cf"))


def is_reserved(name: str) -> bool:
    return meaning(name) in map(meaning, (*NOT_APPLIANCES, "Everything else"))


def checked(name: str) -> str:
    """Without its stray spaces. A line break within it is refused."""
    name = " ".join(filter(None, re.split(r"[^\S\r\n]", name.strip())))
    if len(name) > MOST_LETTERS:
        raise MicronilmError(f"a name has at most {MOST_LETTERS} letters; choose a shorter one")
    if (name and not meaning(name)) or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise MicronilmError("a name must be printable text, with a letter in it")
    if is_reserved(name) or name_fault(shortened(name, 0)):
        raise MicronilmError(f"the meter itself uses `{name}`; choose another name")
    return name


def shortened(name: str, number: int) -> str:
    """As a model or a board can hold it. The number keeps apart two names that begin alike."""
    if len(name.encode()) <= MOST_NAME_BYTES:
        return name
    ending = f"…{number}"
    return name.encode()[: MOST_NAME_BYTES - len(ending.encode())].decode(errors="ignore") + ending
