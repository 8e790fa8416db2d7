"""What a person is told about a find: its description, and the name that a written name map suggests."""

import sys

from nilmcore.discovery import signatures as s
from nilmcore.discovery.pulses import is_heating
from nilmcore.discovery.scales import log2
from nilmcore.discovery.slots import MAINS_ENERGY, Memory

if sys.implementation.name != "micropython":
    from collections.abc import Sequence

    from nilmcore._host import const


UNKNOWN = "unknown"
MOST_RULES = const(64)
MOST_TRAIT = const(65535)
# A rule of the map is its label's position, its confidence, and the lowest and highest of each trait.
TRAITS = const(5)  # watts, seconds, times a week, seconds of rest, watts of unrest afterwards
RULE_FIELDS = const(2 + 2 * TRAITS)
_LEAST_CONFIDENCE = const(50)


class Portrait:
    """A find of several signatures is drawn from the one with the most energy, but counts the pulses of all."""

    def __init__(self, memory: Memory, slot: int) -> None:
        table = memory.signatures
        own = signatures_of(memory, slot)
        own = [at for at in own if table[at + s.SHOWN]] or own  # on probation, none is shown
        main = max(own, key=lambda at: table[at + s.ENERGY])
        latest = min(own, key=lambda at: (table[at + s.IDLE_HOURS], -table[at + s.LAST_MINUTE]))
        self.slot, self.signatures, self.main = slot, own, main
        self.watts = max(0, antilog(table[main + s.POWER] // s.POWER_SCALE) - s.POWER_OFFSET_W)
        self.seconds = antilog(table[main + s.DURATION] // s.DURATION_SCALE)
        scale = s.HEATING_CROWDING_SCALE if is_heating(self.watts, self.seconds) else s.CROWDING_SCALE
        self.rest_s = antilog(log2(s.LONGEST_REST_S) - table[main + s.CROWDING] // scale)
        self.unrest_w = antilog(table[main + s.AFTERMATH] // s.AFTERMATH_SCALE)
        self.per_week = sum(table[at + s.COUNT] * 168 // max(24, table[at + s.HOURS]) for at in own)
        self.idle_hours = table[latest + s.IDLE_HOURS]
        self.last_minute = table[latest + s.LAST_MINUTE] - 1
        self.energy = s.slot_energy(table, slot)
        self.percent = _rounded(100 * self.energy, max(1, self.energy, memory.head[MAINS_ENERGY]))

    def shape(self) -> str:
        return _power(self.watts) + " for " + _duration(self.seconds)

    def description(self) -> str:
        """Such as "2.0 kW for 3 minutes, 6 times a day, last at 07:42, 4% of your energy"."""
        parts = [self.shape(), _frequency(self.per_week)]
        if self.idle_hours >= 24:
            parts.append("last " + _counted(self.idle_hours // 24, "day") + " ago")
        elif self.last_minute >= 0:
            parts.append(f"last at {self.last_minute // 60:02}:{self.last_minute % 60:02}")
        parts.append((str(self.percent) if self.percent else "under 1") + "% of your energy")
        return ", ".join(parts)

    def suggestion(self, rules: "Sequence[int]", labels: "Sequence[int]") -> "tuple[str, int]":
        """A name and its confidence in per cent. Rules that fit but disagree take confidence from each other."""
        traits = [min(MOST_TRAIT, x) for x in (self.watts, self.seconds, self.per_week, self.rest_s, self.unrest_w)]
        fitting: dict[int, int] = {}
        for rule in range(0, len(rules), RULE_FIELDS):
            if all(rules[rule + 2 + 2 * k] <= traits[k] <= rules[rule + 3 + 2 * k] for k in range(TRAITS)):
                fitting[rules[rule]] = max(rules[rule + 1], fitting.get(rules[rule], 0))
        if not fitting:
            return UNKNOWN, 0
        label = max(sorted(fitting), key=lambda label: fitting[label])
        confidence = fitting[label] ** 2 // sum(fitting.values())
        if confidence < _LEAST_CONFIDENCE:
            return UNKNOWN, 0
        return bytes(labels).split(b"\n")[label].decode(), confidence


def signatures_of(memory: Memory, slot: int) -> "list[int]":
    return [at for at in range(0, s.END, s.FIELDS) if memory.signatures[at + s.SLOT] == slot + 1]


def antilog(logarithm: int) -> int:
    """The largest number whose `log2` is no more than this."""
    value = 0
    for bit in range(17, -1, -1):
        if log2(value | 1 << bit) <= logarithm:
            value |= 1 << bit
    return value


def _rounded(value: int, unit: int) -> int:
    return (value + unit // 2) // unit


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def _power(watts: int) -> str:
    if watts < 995:
        return f"{_rounded(watts, 10) * 10} W"
    tenths = _rounded(watts, 100)
    return f"{tenths // 10}.{tenths % 10} kW"


def _duration(seconds: int) -> str:
    if seconds < 90:
        return _counted(_rounded(seconds, 5) * 5, "second")
    return _counted(_rounded(seconds, 60), "minute") if seconds < 7200 else _counted(_rounded(seconds, 3600), "hour")


def _frequency(per_week: int) -> str:
    if per_week == 0:
        return "less than once a week"
    times, span = (_rounded(per_week, 7), " a day") if per_week >= 7 else (per_week, " a week")
    return ("once" if times == 1 else "twice" if times == 2 else f"{times} times") + span
