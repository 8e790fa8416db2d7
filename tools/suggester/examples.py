"""A home as a board would come to know it: each find's traits, and whose energy it was booked."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from micronilm.discovery.batch import BatchLearner, Rows
from micronilm.discovery.painting import PulsePainter
from micronilm.households.place import Region
from nilmcore.discovery import traits
from nilmcore.discovery.learner import Learner
from nilmcore.discovery.portrait import Portrait
from nilmcore.discovery.weights import KINDS

Floats = NDArray[np.float32]
Loads = dict[str, Floats]

REGION_TRAITS = slice(-2, None)


@dataclass(frozen=True)
class Example:
    """Energies are shares of the mains."""

    told: NDArray[np.uint8]  # (finds, traits), with the region given
    booked: Floats  # (finds,)
    right: Floats  # (finds, kinds): what agrees with that kind's meter, reading by reading; NaN where that is not known
    switched: Floats  # the same, less what that kind drew both before and after each run
    true: Floats  # (kinds,)

    @property
    def untold(self) -> NDArray[np.uint8]:
        untold = self.told.copy()
        untold[..., REGION_TRAITS] = 0
        return untold


def example(mains_w: Floats, loads: Loads, period_s: int, region: Region) -> Example:
    whole_w = mains_w.clip(0, 65_535).astype(np.int32)
    readings = np.arange(len(whole_w))
    learner = Learner(period_s, "real")
    batch = BatchLearner(learner)
    always_on_w = batch.feed(Rows(readings, np.zeros(len(readings), np.bool_), whole_w, np.full_like(whole_w, -1)))
    pulses = batch.finish(hindsight=False)
    finds = sorted((identity, slot) for slot, identity in enumerate(learner.identities) if identity)
    columns_w = np.zeros((len(finds), len(readings)), np.int32)
    painter = PulsePainter(pulses, {identity: place for place, (identity, _) in enumerate(finds)})
    painter.paint(readings, whole_w - always_on_w, columns_w)
    kinds_w = np.stack([loads.get(kind, np.zeros(len(readings), np.float32)) for kind in KINDS], axis=1)
    agreed = np.array([_agreement(watts, kinds_w) for watts in columns_w], np.float32).reshape(-1, 2, len(KINDS))
    code = traits.NORTH_AMERICA if region == Region.NORTH_AMERICA else traits.EUROPE
    told = np.array(
        [traits.traits_of(learner.memory, Portrait(learner.memory, slot), code) for _, slot in finds], np.uint8
    )
    true = np.array([loads[kind].sum() if kind in loads else 0 for kind in KINDS], np.float32)
    mains = np.float32(max(1, whole_w.sum()))
    right, switched = agreed.swapaxes(0, 1) / mains
    return Example(told, columns_w.sum(axis=1).astype(np.float32) / mains, right, switched, true / mains)


def _agreement(watts: NDArray[np.int32], kinds_w: Floats) -> tuple[Floats, Floats]:
    on = np.flatnonzero(watts > 0)
    if not len(on):
        return np.zeros(len(KINDS), np.float32), np.zeros(len(KINDS), np.float32)
    firsts = np.flatnonzero(np.diff(on, prepend=-2) > 1)
    lengths = np.diff(firsts, append=len(on))
    around = (kinds_w.take(rows, axis=0, mode="clip") for rows in (on[firsts] - 2, on[firsts] + lengths + 1))
    on_w, theirs_w = watts[on, None].astype(np.float32), kinds_w.take(on, axis=0)
    added_w = (theirs_w - np.minimum(*around).repeat(lengths, axis=0)).clip(0)
    ones = np.ones(len(on), np.float32)  # a product adds up rows much faster than `sum`
    return ones @ np.minimum(on_w, theirs_w), ones @ np.minimum(on_w, added_w)
