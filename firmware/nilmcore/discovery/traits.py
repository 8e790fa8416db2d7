"""A find as the bytes that `suggester` reads. Nearly all are logarithms. Change them, and it must be trained again."""

import sys

from nilmcore.discovery import signatures as s
from nilmcore.discovery.habits import HABIT_FIELDS, HABITS, NOTED
from nilmcore.discovery.portrait import Portrait, antilog
from nilmcore.discovery.pulses import is_heating
from nilmcore.discovery.scales import OCTAVE, log2
from nilmcore.discovery.slots import HOURS, MAINS_ENERGY, PERIOD_S, Memory
from nilmcore.discovery.weights import USUAL_HABITS

if sys.implementation.name != "micropython":
    from nilmcore._host import const


EITHER_REGION = const(0)
EUROPE = const(1)
NORTH_AMERICA = const(2)

_LIKE_POWER = const(1700)  # of the power feature: about 8%
_FORTNIGHT_HOURS = const(336)  # a longer record is read as this long


def traits_of(memory: Memory, portrait: Portrait, region: int) -> bytearray:
    table, main = memory.signatures, portrait.main
    hours = max(1, memory.head[HOURS])
    mains = max(1, memory.head[MAINS_ENERGY])
    own = _Group(memory, portrait.signatures)
    # One appliance makes pulses of one power but of many lengths, which may be several finds or none.
    power = table[main + s.POWER]
    like = [at for at in range(0, s.END, s.FIELDS) if abs(table[at + s.POWER] - power) < _LIKE_POWER]
    alike = _Group(memory, like)
    habits = memory.habits[portrait.slot * HABIT_FIELDS : (portrait.slot + 1) * HABIT_FIELDS]
    traits = [
        _spread(portrait.watts, 5, 14),
        portrait.watts // 16,
        _spread(portrait.seconds, 4, 15),
        _spread(portrait.rest_s, 6, 14),
        _spread(portrait.unrest_w, 2, 9),
        64 * is_heating(portrait.watts, portrait.seconds),
        _spread(table[main + s.VARIANCE + s.POWER], 17, 22),
        _spread(table[main + s.VARIANCE + s.DURATION], 17, 22),
        _spread(table[main + s.VARIANCE + s.CROWDING], 17, 22),
        min(128, 128 * own.evidence // own.pulses),
        _spread(min(own.pulses, own.pulses * _FORTNIGHT_HOURS // hours), 0, 12),
        _spread(own.energy // own.pulses, 4, 20),
        _spread(1 + portrait.per_week, 0, 10),
        _spread(own.energy // max(1, mains >> 10), 0, 10),
        _spread(portrait.energy // max(1, table[main + s.ENERGY] >> 4), 4, 8),
        own.crowding // 32,
        _spread(alike.energy // max(1, own.energy >> 4), 4, 12),
        _spread(alike.pulses * 16 // own.pulses, 4, 12),
        alike.crowding // 32,
        _spread(alike.shortest_s, 4, 15),
        _spread(alike.longest_s, 4, 15),
        _spread(mains // hours, 9, 17),
        _spread(min(hours, _FORTNIGHT_HOURS), 2, 14),
        _spread(max(10, memory.head[PERIOD_S]), 3, 11),  # the learner looks no more often than every 10 s
        _spread(1 + habits[NOTED], 0, 8),
    ]
    # A find from an old file has no habits until it next runs.
    traits += [mean >> 8 for mean in habits[:HABITS]] if habits[NOTED] else list(USUAL_HABITS)
    traits += [64 * (region == EUROPE), 64 * (region == NORTH_AMERICA)]
    return bytearray(min(max(trait, 0), 255) for trait in traits)


class _Group:
    """Several signatures taken together."""

    def __init__(self, memory: Memory, signatures: "list[int]") -> None:
        table = memory.signatures
        self.pulses = max(1, sum(table[at + s.COUNT] for at in signatures))
        self.evidence = sum(table[at + s.EVIDENCE] for at in signatures)
        self.energy = sum(table[at + s.ENERGY] for at in signatures)
        self.crowding = sum(table[at + s.CROWDING] * table[at + s.COUNT] for at in signatures) // self.pulses
        usual = [table[at + s.DURATION] for at in signatures if 12 * table[at + s.COUNT] >= self.pulses] or [0]
        self.shortest_s = antilog(min(usual) // s.DURATION_SCALE)
        self.longest_s = antilog(max(usual) // s.DURATION_SCALE)


def _spread(value: int, lowest_octave: int, highest_octave: int) -> int:
    """0 at 2 to the power of the one, and 256 at 2 to the power of the other."""
    return (log2(min(value, s.MOST_TALLY)) - lowest_octave * OCTAVE) // (highest_octave - lowest_octave)
