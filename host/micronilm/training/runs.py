"""The runs of real appliances, which stand in for some of the simulated ones."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from micronilm.discovery.recogniser.features import SLICE_S, SLICES_A_MINUTE, Floats
from micronilm.discovery.recogniser.scales import MINUTES
from micronilm.home.kinds import ON_W
from micronilm.households.household import Recorded
from micronilm.households.shapes import Stages
from micronilm.training.recordings import Recording, kind_of

_SCREENS = ("tv", "desktop_pc", "computer")
_MOST_RUNS = 100  # of one appliance
# For each kind: the watts above which it runs, the pause in minutes that ends a run, and a whole run's least Wh.
_RUNS = {
    "dishwasher": (15, 25, 500),
    "washing_machine": (15, 8, 200),
    "dryer": (60, 6, 500),
    "microwave": (100, 2, 10),
    "coffee_maker": (100, 8, 15),
    "screen": (20, 3, 20),
}


def recorded_runs(recordings: Iterable[Recording]) -> Recorded:
    recorded = defaultdict(list)
    for recording in recordings:
        for plug, watts in recording.plugs_w.items() if recording.period_s <= MINUTES.tick_s else ():
            kind = "screen" if kind_of(plug) in _SCREENS else kind_of(plug)
            if kind == "fridge" or kind in _RUNS:
                watts = np.repeat(watts[np.isfinite(watts)], recording.slice_s // SLICE_S)
                if len(watts) and (runs := _cycles(watts) if kind == "fridge" else _runs(watts, *_RUNS[kind])):
                    recorded[kind].append(runs[:_MOST_RUNS])
    return recorded


def _runs(watts: Floats, on_w: float, pause_minutes: int, least_wh: float) -> list[Stages]:
    on = np.flatnonzero(watts > on_w)
    groups = np.split(on, np.flatnonzero(np.diff(on) > pause_minutes * SLICES_A_MINUTE) + 1) if len(on) else []
    runs = (watts[group[0] : group[-1] + 1] for group in groups)
    return [_stages(run) for run in runs if run.sum() * SLICE_S / 3600 >= least_wh and len(run) * SLICE_S < 6 * 3600]


def _cycles(watts: Floats) -> list[Stages]:
    """From one start of the compressor to the next, with the rest as the last stage."""
    watts = (watts - np.quantile(watts, 0.05)).clip(0)
    on = pd.Series(watts).rolling(3 * SLICES_A_MINUTE, center=True).median().to_numpy() > ON_W["fridge"]
    starts = np.flatnonzero(on[1:] & ~on[:-1]) + 1
    cycles = []
    for start, end in zip(starts, starts[1:], strict=False):
        stop = start + int(on[start:end].sum())
        if (stop - start) * SLICE_S > 240 and (end - start) * SLICE_S < 5 * 3600:
            cycles.append([*_stages(watts[start:stop]), ((end - stop) * SLICE_S / 60, 0.0)])
    return cycles if len(cycles) >= 3 else []


def _stages(watts: Floats) -> Stages:
    return [(SLICE_S / 60, level_w) for level_w in watts.tolist()]
