"""Runs the network over a history of any length, in windows that overlap."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from micronilm.discovery.recogniser.features import Floats, Shown, Sky, shown
from micronilm.discovery.recogniser.network import Answer, Arithmetic, answer
from micronilm.discovery.recogniser.scales import Scale
from micronilm.discovery.recogniser.ticks import Ticks

_MOST_LOOKS = 4  # at each tick, from windows that start at different times. Their mean is better than any one
_FEWEST_LOOKS = 1.1
_LIKELY = 0.45  # the chance from which an appliance counts as running
_FADE_SHARE = 0.1  # a window knows least at its ends


@dataclass(frozen=True)
class Estimate:
    """As (ticks, kinds), but for `use_w`."""

    chance: Floats  # of being on
    watts: Floats
    use_w: Floats  # the home's own, which under panels is not what the meter read

    @cached_property
    def running_w(self) -> Floats:
        """`watts` is hedged by the chance. Here an appliance is off, or draws what it would if it were on."""
        return _decided(self.watts, self.chance)

    def together(self, kinds: NDArray[np.bool_]) -> Floats:
        """As `running_w`, for a load that is surely one of these kinds, though none of them need be likely."""
        return _decided(self.watts[:, kinds].sum(axis=1), self.chance[:, kinds].sum(axis=1))

    def at(self, ticks: NDArray[np.intp]) -> "Estimate":
        return Estimate(self.chance[ticks], self.watts[ticks], self.use_w[ticks])


def _decided(watts: Floats, chance: Floats) -> Floats:
    return np.where(chance >= _LIKELY, watts / chance.clip(_LIKELY, 1), 0)


def estimated(
    ticks: Ticks, sky: Sky, hints: Floats, arrays: Mapping[str, Floats], on_w: Floats, windows: int
) -> Estimate:
    """A short history is looked at several times over, as far as so many `windows` allow."""
    count, span, length = len(ticks.places), int(ticks.places[-1]) + 1, ticks.scale.window_ticks
    chance, watts = np.zeros((2, count, len(on_w)), np.float32)
    use_w, trusted = np.zeros((2, count), np.float32)
    for first in _firsts(span, length, windows):
        read, summary = ticks.window(first)
        if read.start == read.stop:
            continue
        rows = ticks.places[read] - first
        window = shown(summary, ticks.scale, ticks.starts_s[read.start] - rows[0] * ticks.scale.tick_s, sky)
        found = one_look(ticks.scale, window, hints, arrays, on_w)
        trust = (np.minimum(rows + 1, length - rows) / (_FADE_SHARE * length)).clip(max=1).astype(np.float32)
        chance[read] += trust[:, None] * expit(found.log_odds[rows])
        watts[read] += trust[:, None] * found.kinds_w[rows]
        use_w[read] += trust * found.use_w[rows]
        trusted[read] += trust
    chance /= trusted[:, None]
    watts /= trusted[:, None]
    return Estimate(chance, watts, use_w / trusted)


def one_look(scale: Scale, window: Shown, hints: Floats, arrays: Mapping[str, Floats], on_w: Floats) -> Answer:
    found = answer(Arithmetic(arrays), scale, Shown(*(part[None] for part in window)), hints[None, None], on_w)
    return Answer(*(part[0] for part in found))


def _firsts(span: int, length: int, windows: int) -> list[int]:
    """Where the windows begin. They reach only a little past the history's ends, where there is nothing to see."""
    looks = np.clip(windows * length / span, _FEWEST_LOOKS, _MOST_LOOKS)
    beyond = length // 16 + 1
    first, last = sorted((-beyond, span - length + beyond))
    count = max(round(looks), int(np.ceil((last - first) * looks / length)) + 1)
    return list(np.linspace(first, last, count).round().astype(int).tolist())
