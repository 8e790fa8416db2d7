"""The recogniser's network: a U-Net over ticks, with attention across the window at its coarse levels.

It is written once, over the few operations in `Arithmetic`. NumPy supplies them here, and PyTorch in training.
Arrays are (windows, ticks, channels).
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from micronilm.discovery.recogniser.features import FEATURES, Shown
from micronilm.discovery.recogniser.scales import ATTEND, Scale

Array = Any  # NumPy's or PyTorch's

# The head's outputs. After these each kind has two, so that another kind only adds to the end.
_REST, _STANDBY, _SUN, _SLACK, FIRST_KIND = range(5)
_HEADS = 2
_SHRINK = 4  # from one level to the next
_USUAL_REST_W = 100
_USUAL_TIMES_ON_W = 5  # so that outputs start near 0


class Arithmetic:
    """In NumPy."""

    maths: Any = np

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights

    def dense(self, name: str, x: Array) -> Array:
        y = x @ self.weights[name].T
        y += self.weights[name + ".bias"]
        return y

    def convolve(self, name: str, x: Array, dilation: int) -> Array:
        """Three taps, with zeros beyond the ends."""
        before, now, after = np.split(self.weights[name].T, 3)
        y = x @ now
        y[:, dilation:] += x[:, :-dilation] @ before
        y[:, :-dilation] += x[:, dilation:] @ after
        y += self.weights[name + ".bias"]
        return y

    def rectify(self, x: Array) -> Array:
        return np.maximum(x, 0, out=x)

    def softmax(self, x: Array) -> Array:
        shares = np.exp(x - x.max(axis=-1, keepdims=True))
        return shares / shares.sum(axis=-1, keepdims=True)

    def exact(self, x: Array) -> Array:
        """As 32-bit floats; training works in fewer."""
        return x


def shapes(scale: Scale, kinds: int) -> Iterator[tuple[str, tuple[int, int]]]:
    """Every matrix, as (outputs, inputs). Each also has a bias."""
    levels = scale.levels
    yield "stem", (levels[0].channels, 3 * FEATURES)
    for depth, (channels, descending, ascending) in enumerate(levels):
        for block, dilation in enumerate(descending + ascending):
            yield f"{depth}.{block}.in", (channels, 3 * channels) if dilation else (3 * channels, channels)
            yield f"{depth}.{block}.out", (channels, channels)
        yield f"{depth}.hints", (channels, kinds)
        if depth:
            yield f"{depth}.down", (channels, _SHRINK * levels[depth - 1].channels)
            yield f"{depth}.up", (_SHRINK * levels[depth - 1].channels, channels)
    yield "head", (FIRST_KIND + 2 * kinds, levels[0].channels)


class Answer(NamedTuple):
    log_odds: Array  # that each kind is on
    if_on_w: Array
    total_w: Array  # what the parts came to, with one for everything else, before they were fitted to the use
    with_sun_w: Array  # the use as the meter and the panels give it
    use_w: Array  # between those two
    kinds_w: Array


def answer(do: Arithmetic, scale: Scale, window: Shown, hints: Array, on_w: Array) -> Answer:
    """`hints`, as (windows, 1, kinds), is 1 for what the home has, -1 for what it lacks, and 0 where that is unknown.

    The parts are scaled to add up to the home's use, so a large load takes its exact watts from the meter. Under
    panels, the network says in each tick whether it is surer of the sun or of the loads, and the other follows.
    """
    maths = do.maths

    def share(log_odds: Array) -> Array:
        return (1 + maths.tanh(log_odds / 2)) / 2

    def times(logarithm: Array) -> Array:
        return maths.exp(logarithm.clip(-20, 8))

    outputs = do.exact(do.dense("head", _level(do, scale, 0, do.convolve("stem", window.features, 1), hints)))
    log_odds = outputs[..., FIRST_KIND::2]
    if_on_w = times(outputs[..., FIRST_KIND + 1 :: 2]) * (_USUAL_TIMES_ON_W * on_w)
    parts_w = if_on_w * share(log_odds)
    total_w = parts_w.sum(-1) + _USUAL_REST_W * times(outputs[..., _REST])
    total_w = total_w + window.base_w * share(outputs[..., _STANDBY] + 2)
    with_sun_w = window.meter_w + window.sun_w * times(outputs[..., _SUN] - 1)
    slack = maths.maximum(window.looseness * share(outputs[..., _SLACK]), window.is_floored)
    use_w = maths.maximum(with_sun_w + slack * (total_w - with_sun_w), window.least_w)
    return Answer(log_odds, if_on_w, total_w, with_sun_w, use_w, parts_w * (use_w / total_w)[..., None])


def _level(do: Arithmetic, scale: Scale, depth: int, x: Array, hints: Array) -> Array:
    channels, descending, ascending = scale.levels[depth]
    x = x + do.dense(f"{depth}.hints", hints)
    for block, dilation in enumerate(descending):
        x = x + _block(do, f"{depth}.{block}", x, dilation)
    if depth + 1 < len(scale.levels):
        coarse = do.dense(f"{depth + 1}.down", x.reshape(len(x), -1, _SHRINK * channels))
        x = x + do.dense(f"{depth + 1}.up", _level(do, scale, depth + 1, coarse, hints)).reshape(x.shape)
    for block, dilation in enumerate(ascending, len(descending)):
        x = x + _block(do, f"{depth}.{block}", x, dilation)
    return x


def _block(do: Arithmetic, name: str, x: Array, dilation: int) -> Array:
    if not name.startswith("0."):  # at the finest level it would cost more than it helps
        x = x * ((x * x).mean(-1)[..., None] + 1e-3) ** -0.5
    if dilation != ATTEND:
        return do.dense(f"{name}.out", do.rectify(do.convolve(f"{name}.in", x, dilation)))
    heads = do.dense(f"{name}.in", x).reshape(*x.shape[:2], 3 * _HEADS, -1).swapaxes(1, 2)
    queries, keys, values = heads[:, :_HEADS], heads[:, _HEADS : 2 * _HEADS], heads[:, 2 * _HEADS :]
    mixed = do.softmax(queries * queries.shape[-1] ** -0.5 @ keys.swapaxes(-1, -2)) @ values
    return do.dense(f"{name}.out", mixed.swapaxes(1, 2).reshape(x.shape))
