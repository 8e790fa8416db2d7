"""A compiled model's tables. Viper checks no bounds, so every length and index is checked here first."""

import sys

from nilmcore.limits import LONGEST_PERIOD_S, MOST_APPLIANCES, MOST_NAME_BYTES, MOST_WATTS, NOT_APPLIANCES, QUANTITIES
from nilmcore.model.always_on import ALWAYS_ON_SLOTS, BLOCK, LOWS_W, STANDBY_W, STRETCH
from nilmcore.model.hmm_tables import Emissions, Hmm, Levels
from nilmcore.runs import ON_W, RULE_FIELDS
from nilmcore.sections import ModelError, require, take, take_offsets
from nilmcore.tables import zeros

if sys.implementation.name != "micropython":
    from array import array
    from typing import Any


METHODS = ("paper", "trees")  # HEAD stores the position
MOST_LEVELS = 16
MOST_SUPER_STATES = 65535
MOST_DELAY = 3600  # readings
_LOW_BLOCK_S = 8 * 3600


class Model:
    def __init__(self, sections: "dict[bytes, array[int]]") -> None:
        if b"HEAD" not in sections:
            raise ModelError("the file holds no compiled model; make one with `micronilm compile`")
        method, quantity, self.period_s, self.delay = take(sections, b"HEAD", "H", 4)
        if method >= len(METHODS):
            raise ModelError("the model uses a newer method; upgrade micronilm")
        require(quantity < len(QUANTITIES) and 0 < self.period_s <= LONGEST_PERIOD_S, "HEAD")
        require(self.delay <= (MOST_DELAY if method else 0), "HEAD")
        self.method = METHODS[method]
        self.quantity = QUANTITIES[quantity]
        self.names = _names(take(sections, b"NAME", "B"))
        self.hmm = _hmm(sections)
        self.levels = _levels(sections, len(self.names), self.hmm.states)
        self.limits = _limits(sections, len(self.names)) if b"WTCH" in sections else None
        self.run_rules = _run_rules(sections, len(self.names)) if b"RUNS" in sections else ()
        self._sections = sections

    def new_tables(self) -> "Any":
        """Check the method's own sections, and make one decoder's tables. Only that method's code is loaded."""
        if self.method == "paper":
            from nilmcore.model.paper import new_paper

            return new_paper(self.hmm, self.levels, _emissions(self._sections, self.hmm.states))
        from nilmcore.model.trees.loader import new_trees

        return new_trees(self._sections, self.hmm, self.levels, self.period_s, self.delay)

    def new_always_on(self) -> "array[int]":
        table, levels = zeros("I", ALWAYS_ON_SLOTS), self.levels
        table[STANDBY_W] = sum(levels.watts[levels.first[appliance]] for appliance in range(levels.appliances))
        table[STRETCH] = max(1, 60 // self.period_s)
        table[BLOCK] = _LOW_BLOCK_S // (table[STRETCH] * self.period_s)
        # The usual base, where the model has one, stands in until a night has passed.
        for slot in range(LOWS_W, ALWAYS_ON_SLOTS):
            table[slot] = MOST_WATTS
        if b"BASE" in self._sections:
            table[LOWS_W + 1] = take(self._sections, b"BASE", "H", 1)[0]
        return table


def digit_bits(most_levels: int) -> int:
    """A width that divides a byte, so that no digit straddles two."""
    return 2 if most_levels <= 4 else 4


def _names(text: "array[int]") -> "list[str]":
    encoded = bytes(text).split(b"\n")
    require(len(encoded) <= MOST_APPLIANCES and all(0 < len(name) <= MOST_NAME_BYTES for name in encoded), "NAME")
    try:
        names = [name.decode() for name in encoded]
    except UnicodeError:
        names = []
    require(len(set(names).difference(NOT_APPLIANCES)) == len(encoded), "NAME")
    return names


def _limits(sections: "dict[bytes, array[int]]", appliances: int) -> "array[int]":
    from nilmcore.model.watch import LIMIT_FIELDS, MOST_WS

    limits = take(sections, b"WTCH", "I", 1 + LIMIT_FIELDS * (appliances + 1))
    require(max(limits) <= MOST_WS, "WTCH")
    return limits


def _run_rules(sections: "dict[bytes, array[int]]", appliances: int) -> "array[int]":
    rules = take(sections, b"RUNS", "H", RULE_FIELDS * appliances)
    require(all(rules[appliance * RULE_FIELDS + ON_W] for appliance in range(appliances)), "RUNS")
    return rules


def _indices(sections: "dict[bytes, array[int]]", tag: bytes, states: int) -> "array[int]":
    indices = take(sections, tag, "H")
    require(not indices or max(indices) < states, tag.decode())
    return indices


def _hmm(sections: "dict[bytes, array[int]]") -> Hmm:
    prior = take(sections, b"PRIO", "B")
    states = len(prior)
    require(0 < states <= MOST_SUPER_STATES, "PRIO")
    sources = _indices(sections, b"ASRC", states)
    into = take_offsets(sections, b"AOFF", states, len(sources), 0)
    return Hmm(states, prior, into, sources, take(sections, b"ACST", "B", len(sources)))


def _levels(sections: "dict[bytes, array[int]]", appliances: int, states: int) -> Levels:
    watts = take(sections, b"PEAK", "H")
    first = take_offsets(sections, b"POFF", appliances, len(watts), 1)
    counts = [first[appliance + 1] - first[appliance] for appliance in range(appliances)]
    require(max(counts) <= MOST_LEVELS, "POFF")
    bits = digit_bits(max(counts))
    digits = take(sections, b"STAT", "B", (states * appliances * bits + 7) // 8)
    for position in range(states * appliances):
        bit = position * bits
        require((digits[bit >> 3] >> (bit & 7)) & ((1 << bits) - 1) < counts[position % appliances], "STAT")
    return Levels(appliances, bits, digits, first, watts)


def _emissions(sections: "dict[bytes, array[int]]", states: int) -> Emissions:
    bin_watts = take(sections, b"BINW", "H", 1)[0]
    bins = take(sections, b"BBIN", "H")
    rows = len(bins)
    require(bin_watts and rows and all(bins[row - 1] < bins[row] for row in range(1, rows)), "BBIN")
    emitting = _indices(sections, b"BSTA", states)
    first = take_offsets(sections, b"BOFF", rows, len(emitting), 1)
    return Emissions(bin_watts, rows, bins, first, emitting, take(sections, b"BCST", "B", len(emitting)))
