"""The names of finds: which are allowed, and how they are stored."""

import sys

from nilmcore.limits import MOST_NAME_BYTES, NOT_APPLIANCES

if sys.implementation.name != "micropython":
    from nilmcore.discovery.slots import Memory


MOST_LABEL_BYTES = MOST_NAME_BYTES - 10  # leaves room for an underscore and an identity


def name_fault(name: str) -> str:
    """Why this cannot be a name, or ""."""
    codes = [ord(letter) for letter in name]
    unprintable = any(code < 32 or 127 <= code < 160 or 0xD800 <= code < 0xE000 or code > 0x10FFFF for code in codes)
    # MicroPython decodes overlong UTF-8, which nothing else can read.
    if unprintable or "".join(chr(code) for code in codes) != name or name != name.strip():
        return "a name must be printable text, with no space at either end"
    if len(name.encode()) > MOST_NAME_BYTES:
        return f"a name takes at most {MOST_NAME_BYTES} bytes; choose a shorter one"
    if name in NOT_APPLIANCES or name.isdigit() or (name.startswith("find_") and name[5:].isdigit()):
        return "the meter itself uses `" + name + "`; choose another name"
    return ""


def label_fault(label: str) -> str:
    """Why this cannot be suggested as a name, or ""."""
    if not 0 < len(label.encode()) <= MOST_LABEL_BYTES:
        return f"a suggested name takes 1 to {MOST_LABEL_BYTES} bytes"
    return name_fault(label)


def stored_name(memory: "Memory", slot: int) -> str:
    return bytes(memory.names[slot * MOST_NAME_BYTES : (slot + 1) * MOST_NAME_BYTES]).split(b"\0")[0].decode()


def store_name(memory: "Memory", slot: int, name: str) -> None:
    encoded = name.encode()
    for position in range(MOST_NAME_BYTES):
        memory.names[slot * MOST_NAME_BYTES + position] = encoded[position] if position < len(encoded) else 0
