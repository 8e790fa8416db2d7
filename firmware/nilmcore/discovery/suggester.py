"""Suggests a kind for each find with a tiny network in integers, which tools/suggester trains.

The first layer looks at a find alone. The second also sees the most that any find of the home stirred some of the
first's units, which is how a kettle speaks for Europe, and a clear dishwasher against a doubtful one.
"""

import sys

from nilmcore.discovery.neuron import weighted_sum

if sys.implementation.name != "micropython":
    from collections.abc import Iterable, Iterator, Sequence

    from nilmcore._host import const

    Layer = tuple[bytes, Sequence[int]]  # a row of weights for each unit, and the units' biases


WEIGHT_SHIFT = const(6)  # a weight of 1 is stored as 64
SHARED_UNITS = const(16)
EVEN_SCORE = const(128)  # half of the find's energy is expected to be that kind's
SCORE_BAND = const(8)  # scores this close share a confidence


def scores(layers: "Sequence[Layer]", finds_traits: "Iterable[bytearray]") -> "Iterator[bytearray]":
    """For each find of a home, a score for every kind."""
    alone = [_through(layers[0], traits) for traits in finds_traits]
    shared = bytearray(max([0] + [units[unit] for units in alone]) for unit in range(SHARED_UNITS))
    for units in alone:
        yield _through(layers[2], _through(layers[1], units + shared))


def best(kinds_scores: bytearray, confidences: "Sequence[bytes]") -> "tuple[int, int]":
    """The likeliest kind's position, and how often in a hundred such a score was right; 0 if it is not to be named."""
    kind = max(range(len(kinds_scores)), key=lambda kind: kinds_scores[kind] * 256 - kind)
    band = (kinds_scores[kind] - EVEN_SCORE) // SCORE_BAND
    return kind, confidences[kind][band] if band >= 0 else 0


def _through(layer: "Layer", inputs: bytearray) -> bytearray:
    weights, biases = layer
    count = len(inputs)
    outputs = bytearray(len(biases))
    for unit in range(len(biases)):
        total = biases[unit] + weighted_sum(weights, unit * count, inputs, count)  # type: ignore[arg-type]
        outputs[unit] = min(max(total >> WEIGHT_SHIFT, 0), 255)
    return outputs
