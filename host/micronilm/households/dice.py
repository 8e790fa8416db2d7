"""Seeded chance, in the terms that ratings and habits are given in."""

import math
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

Floats = NDArray[np.float64]


class Dice(Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.arrays = np.random.default_rng(seed)

    def getstate(self) -> tuple[Any, ...]:
        return super().getstate(), self.arrays.bit_generator.state

    def setstate(self, state: tuple[Any, ...]) -> None:
        super().setstate(state[0])
        self.arrays.bit_generator.state = state[1]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def spread(self, low: float, high: float) -> float:
        """Between these, with every doubling as likely as any other."""
        return low * math.exp(self.random() * math.log(high / low))

    def about(self, usual: float, share: float) -> float:
        return usual * self.lognormvariate(0, share)

    def sometimes(self, probability: float, low: float, high: float) -> float:
        """As `spread` with this probability, and otherwise 0."""
        return self.spread(low, high) if self.chance(probability) else 0

    def wander(self, steps: int, memory_steps: float) -> Floats:
        """A random curve with a spread of 1, which forgets where it was in about so many steps."""
        kept = math.exp(-1 / memory_steps)
        shocks = self.arrays.standard_normal(steps) * math.sqrt(1 - kept * kept)
        shocks[0] = self.gauss()
        return np.asarray(lfilter([1], [1, -kept], shocks))


class WideDice(Dice):
    """Now and then a rating lies outside the simulator's range, as real ones do."""

    def spread(self, low: float, high: float) -> float:
        value = super().spread(low, high)
        return self.about(value, 0.4) if self.chance(0.2) else value
