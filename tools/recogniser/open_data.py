"""The openly licensed recordings that the shipped weights may learn from.

REFIT (Murray et al. 2017), UK-DALE (Kelly and Knottenbelt 2015), IDEAL (Pullinger et al. 2021) and the UCI household
(Hébrail and Bérard 2012) are CC BY 4.0. The Emporia week (techmore) is MIT. tracebase (tracebase.org, Reinhardt et al.
2012) is ODbL 1.0.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from micronilm.discovery.recogniser.features import SLICE_S, SLICES_A_MINUTE, Floats
from micronilm.discovery.recogniser.kinds import KINDS, ON_W
from micronilm.households.household import Recorded, Region
from micronilm.households.shapes import Stages
from tools.datasets import DATA, recording

# The two recordings of UK-DALE's house 2 stay together.
FOLDS = (
    ("houses/ukdale2", "more_houses/ukdale2_fridge", "more_houses/ideal175", "more_houses/sceaux"),
    ("houses/refit20", "houses/refit2_8s", "more_houses/ukdale1", "more_houses/emporia_barn"),
)
DAYS = tuple(f"days/refit{house}" for house in (3, 4, 5, 6, 7, 8, 9, 10, 13, 16, 17, 18, 19, 21))  # plugs match mains

_REGIONS = {"more_houses/sceaux": Region.CONTINENT, "more_houses/emporia_barn": Region.NORTH_AMERICA}
_LACKING = {
    Region.BRITAIN: ("car_charger", "heat_pump"),  # in these homes, in those years
    Region.CONTINENT: ("car_charger", "shower"),
    Region.NORTH_AMERICA: ("shower",),
}
_UNPLUGGED = {"more_houses/ideal175": ["dishwasher"]}  # the mains shows it running while its plug reads nothing
_ALSO_CALLED = {"freezer": "fridge", "tv": "screen", "desktop_pc": "screen", "computer": "screen"}
_FROZEN_SLICES = 20 * SLICES_A_MINUTE
_LONGEST_HELD_SLICES = 3 * SLICES_A_MINUTE
# For each kind: the watts above which it runs, the pause in minutes that ends a run, and a whole run's least Wh.
_RUNS = {
    "dishwasher": (15, 25, 500),
    "washing_machine": (15, 8, 200),
    "dryer": (60, 6, 500),
    "microwave": (100, 2, 10),
    "coffee_maker": (100, 8, 15),
    "screen": (20, 3, 20),
}


@dataclass(frozen=True)
class RealHome:
    """In 10-second slices, with its gaps and frozen stretches cut out."""

    name: str
    region: Region
    period_s: int
    mains_w: Floats
    kinds_w: dict[str, Floats]  # those that are metered, or known to be absent
    plugs_w: dict[str, Floats]  # as the recording names them


@cache
def real_home(name: str) -> RealHome:
    table = pd.read_csv(recording(name)).drop(columns=_UNPLUGGED.get(name, []))
    period_s = 60 if table["time"].diff().median() == 60 else SLICE_S
    slices = _in_slices(table)
    steady = slices["mains"].diff().ne(0).cumsum()
    slices = slices[steady.map(steady.value_counts()) < _FROZEN_SLICES]
    slices = slices[slices.groupby(slices.index // SLICES_A_MINUTE)["mains"].transform("size") == SLICES_A_MINUTE]
    mains_w = slices.pop("mains").to_numpy(np.float32)
    plugs_w = {str(plug): np.minimum(slices[plug].to_numpy(np.float32), 1.2 * mains_w) for plug in slices}
    region = _REGIONS.get(name, Region.BRITAIN)
    kinds_w = dict.fromkeys(_LACKING[region], np.zeros_like(mains_w))
    for plug, watts in plugs_w.items():
        if (kind := _ALSO_CALLED.get(plug, plug)) in KINDS:
            kinds_w[kind] = kinds_w.get(kind, 0) + watts
    return RealHome(name, region, period_s, mains_w, kinds_w, plugs_w)


def _in_slices(table: pd.DataFrame) -> pd.DataFrame:
    slices = table.groupby(table["time"] // SLICE_S).mean().drop(columns="time")
    every = np.arange(slices.index[0], slices.index[-1] + 1)
    return slices.reindex(every).ffill(limit=_LONGEST_HELD_SLICES).dropna()


def recorded_runs(homes: Iterable[RealHome]) -> Recorded:
    """The runs of tracebase's appliances, and of those that had a plug in these homes."""
    plugs = [(plug, watts) for home in homes for plug, watts in home.plugs_w.items()]
    for path in sorted((DATA / "appliances").glob("*.csv.gz")):
        plugs.append((path.name.rpartition("_")[0], _in_slices(pd.read_csv(path))["watts"].to_numpy(np.float32)))
    recorded = defaultdict(list)
    for plug, watts in plugs:
        kind = _ALSO_CALLED.get(plug, plug)
        runs = _cycles(watts) if kind == "fridge" else _runs(watts, *_RUNS[kind]) if kind in _RUNS else []
        if runs:
            recorded[kind].append(runs[:100])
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
