"""Suggestions that came with a head start. The host had more to go by, so they outrank the board's own."""

import sys
from array import array

if sys.implementation.name != "micropython":
    Kept = dict[int, tuple[str, int]]  # by identity: a suggestion and its confidence in per cent


def read_kept(table: "array[int]") -> "Kept":
    """Raises ValueError if the table is not lines of an identity, a confidence and a suggestion."""
    kept = {}
    for line in bytes(table).decode().split("\n")[:-1]:
        identity, confidence, suggestion = line.split(" ", 2)
        kept[int(identity)] = (suggestion, int(confidence))
    return kept


def kept_table(kept: "Kept") -> "array[int]":
    lines = [f"{identity} {kept[identity][1]} {kept[identity][0]}\n" for identity in sorted(kept)]
    return array("B", "".join(lines).encode())
