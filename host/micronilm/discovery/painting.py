"""Lays pulses back over the rows in which they ran."""

import numpy as np
from numpy.typing import NDArray

from micronilm.discovery.replay import OWNER, START, STOP, WATTS, Pulses
from micronilm.jit import compiled
from nilmcore.discovery.scales import TICKS


@compiled
def _paint(pulses: Pulses, first_row: int, room_w: NDArray[np.int32], columns: NDArray[np.int32]) -> None:
    for pulse in range(len(pulses)):
        start, stop = pulses[pulse, START] - first_row * TICKS, pulses[pulse, STOP] - first_row * TICKS
        for row in range(max(0, start // TICKS), min(len(room_w), stop // TICKS + 1)):
            ticks = min(stop, (row + 1) * TICKS) - max(start, row * TICKS)
            watts = min(pulses[pulse, WATTS] * ticks // TICKS, room_w[row])
            columns[pulses[pulse, OWNER], row] += watts
            room_w[row] -= watts


class Painter:
    """One column for each of `identities`, which must rise. Pulses of other owners are left out."""

    def __init__(self, pulses: Pulses, identities: list[int]) -> None:
        owned = pulses[np.isin(pulses[:, OWNER], identities), : OWNER + 1]
        owned[:, OWNER] = np.searchsorted(identities, owned[:, OWNER])
        # Where the mains cannot hold them all, the shorter pulse is the surer.
        self._pulses = owned[np.argsort(owned[:, STOP] - owned[:, START], kind="stable")]
        self._columns = len(identities)

    def paint(self, first_row: int, room_w: NDArray[np.int32]) -> NDArray[np.int32]:
        """Watts as (columns, rows) from `first_row` on. They are taken out of `room_w`, and never pass it."""
        columns = np.zeros((self._columns, len(room_w)), np.int32)
        _paint(self._pulses, first_row, room_w, columns)
        return columns
