"""Hours of the history as the minutes that the recogniser reads."""

import numpy as np

from micronilm.discovery.recogniser.features import MEAN, SLICE_S, Floats, summarised
from micronilm.discovery.recogniser.minutes import Minutes
from micronilm.service.history import LOADS, MAINS, SIGNED, History
from micronilm.table.flows import GRID
from micronilm.table.units import HOUR_S


def stored_minutes(history: History, hours: list[int], series: str = MAINS, *, signed: bool = False) -> Minutes:
    """With `signed` they are of the grid, which the history keeps only where it is not the mains."""
    watts = np.frombuffer(history.read(series, hours), LOADS.typecode)
    is_known = (watts != LOADS.unknown).reshape(-1, SLICE_S)
    if signed:
        grid_w = np.frombuffer(history.read(GRID, hours, SIGNED), SIGNED.typecode)
        watts = np.where(grid_w == SIGNED.unknown, watts, grid_w)
    ones = np.ones(SLICE_S, np.float32)  # a product is several times quicker than a sum along short rows
    known_s = is_known @ ones
    slices_w: Floats = (watts.reshape(-1, SLICE_S) * is_known) @ ones / np.where(known_s, known_s, np.nan)
    summary = summarised(slices_w, SLICE_S)
    starts_s = np.add.outer(HOUR_S * np.array(hours, np.int64), np.arange(0, HOUR_S, 60)).ravel()
    return Minutes(starts_s[is_read := np.isfinite(summary[MEAN])], summary[:, is_read])
