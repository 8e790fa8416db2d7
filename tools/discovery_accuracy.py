"""Prints the tables of the docs on discovery: python -m tools.discovery_accuracy FOLDER [PART].

FOLDER is the one that `tools.recogniser` and `tools.suggester` were given. A home that the shipped weights learned from
is scored with the weights in there that have not seen it.
"""

import argparse
import os
import re
import runpy
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import micronilm
from micronilm.discovery.recogniser.weights import VARIABLE
from micronilm.home.kinds import KINDS, kind_called
from micronilm.scoring.evaluation import teaching_rows
from micronilm.scoring.measures import misassigned
from micronilm.table.frames import appliance_names
from nilmcore.discovery import finds as naming
from tools.datasets import DATA, recording
from tools.recogniser.recipe import fold_of
from tools.suggester.weights_file import path_without

_BRITISH = ("car_charger", "heat_pump")
_LACKING: dict[str, tuple[str, ...]] = {
    "refit2_": ("heat_pump",),  # it charges a car that has no meter
    "refit": _BRITISH,
    "ukdale": _BRITISH,
    "ideal": _BRITISH,
    "redd": ("car_charger", "shower"),
}
_LACKING |= {"sceaux": ("car_charger",), "pecan": ("shower",), "emporia": ("shower",), "umass": ("shower",)}
_COLUMNS_NAMED = 24
_LEAST_SHARE = 0.02  # of the mains, for an appliance's total to be judged
_FORTNIGHT_S = 14 * 86_400


def homes_in(*folders: str) -> list[str]:
    paths = (path for folder in folders for path in sorted((DATA / folder).glob("*.csv.gz")))
    return [f"{path.parent.name}/{path.name.removesuffix('.csv.gz')}" for path in paths]


@contextmanager
def unseen(name: str, folder: Path, online: bool = False) -> Iterator[pd.DataFrame]:
    """The home's table, while what names its appliances has weights that never saw it."""
    with ExitStack() as patches:
        if (fold := fold_of(name)) is not None:
            if online:
                tables = runpy.run_path(str(path_without(fold, folder)))
                patches.enter_context(
                    patch.multiple(naming, LAYERS=tables["LAYERS"], CONFIDENCES=tables["CONFIDENCES"])
                )
            else:
                patches.enter_context(patch.dict(os.environ, {VARIABLE: str(folder / f"without_{fold}.npz")}))
        yield pd.read_csv(recording(name))


def judged(name: str, house: pd.DataFrame, result: pd.DataFrame, confidences: Mapping[str, int]) -> pd.DataFrame:
    """On one-minute means, for each kind that is metered or known to be absent: energies as shares of the mains."""
    lacking = next(kinds for source, kinds in _LACKING.items() if name.partition("/")[2].startswith(source))
    house = house.rename(columns=lambda column: kind_called(column) or column)
    kinds = [kind for kind in KINDS if kind in house or kind in lacking]
    minutes = house["time"].to_numpy() // 60
    truth = house.reindex(columns=["mains", *kinds], fill_value=0).groupby(minutes).mean().fillna(0)
    rows = {}
    for kind in kinds:
        labels = [label for label in appliance_names(result) if kind_called(re.sub(r"_\d+$", "", label)) == kind]
        watts = result[labels].sum(axis=1).groupby(minutes).mean()
        energies = {"true": truth[kind], "given": watts, "right": np.minimum(watts, truth[kind])}
        rows[kind] = {key: energy.sum() / truth["mains"].sum() for key, energy in energies.items()}
        rows[kind]["confidence"] = max((confidences.get(label, 0) for label in labels), default=0)
    kinds_table = pd.DataFrame(rows).T
    return kinds_table.assign(error=kinds_table["true"] + kinds_table["given"] - 2 * kinds_table["right"])


def pooled(kinds: pd.DataFrame) -> float:
    return float(kinds["error"].sum() / 2 / kinds["true"].sum())


def _kwh_error(kinds: pd.DataFrame) -> float:
    large = kinds[kinds["true"] >= _LEAST_SHARE]
    return float((large["given"] / large["true"] - 1).abs().median())


def _judged_homes(folder: Path, names: list[str], period_s: int = 0, online: bool = False) -> pd.DataFrame:
    tables = {}
    for name in names:
        with unseen(name, folder, online) as house:
            house = at_period(house, period_s) if period_s else house
            found = micronilm.discover(house[["time", "mains"]], online=online)
            tables[name] = judged(name, house, found.table, {find.label: find.confidence for find in found.finds})
    return pd.concat(tables, names=["home", "kind"])


def at_period(house: pd.DataFrame, period_s: int) -> pd.DataFrame:
    return house.drop(columns="time").groupby(house["time"] // period_s * period_s).mean().reset_index()


def unaided(folder: Path, online: bool = False) -> None:
    """The names as they come."""
    homes = _judged_homes(folder, homes_in("houses", "more_houses"), online=online)
    fridges = _judged_homes(folder, homes_in("fridges"), online=online)
    every = pd.concat([homes, fridges])
    print(every[every["error"] > 0].round(3).to_string(), every.groupby("home").apply(pooled).round(3), sep="\n")
    print(f"pooled {pooled(homes):.3f}; median error in kWh {_kwh_error(homes):.1%}")
    print(f"fridges, median {fridges.groupby('home').apply(pooled).median():.3f}")
    print(homes[homes["true"] > 0].groupby("kind").apply(pooled).round(2).to_string())
    print(f"most given to a kind that a home lacks: {every.loc[every['true'] == 0, 'given'].max():.1%}")
    _print_confidence(every)


def _print_confidence(kinds: pd.DataFrame) -> None:
    for low, high in (1, 79), (80, 100):
        named = kinds[kinds["confidence"].between(low, high)]
        print(f"named at {low} to {high}%: {len(named)}, of which right: {(named['right'] > named['given'] / 2).sum()}")


def compiled(folder: Path) -> None:
    """A model of the first rows' mains alone, on the last rows."""
    for names in homes_in("houses", "more_houses"), homes_in("fridges"):
        tables = {}
        for name in names:
            with unseen(name, folder) as house:
                cut, mains = teaching_rows(len(house)), house[["time", "mains"]]
                tables[name] = judged(name, house[cut:], micronilm.run(micronilm.compile(mains[:cut]), mains[cut:]), {})
        homes = pd.concat(tables, names=["home", "kind"])
        each = homes.groupby("home").apply(pooled)
        print(each.round(3).to_string())
        print(f"pooled {pooled(homes):.3f}, median {each.median():.3f}; error in kWh {_kwh_error(homes):.1%}")


def periods(folder: Path) -> None:
    """Each kind, pooled over the homes that meter it, as readings get slower."""
    for period_s in 300, 900, 1800, 3600:
        slow = homes_in("smart_meters") if period_s >= 1800 else []
        homes = _judged_homes(folder, homes_in("houses", "more_houses") + slow, period_s)
        by_kind = homes[homes["true"] > 0].groupby("kind").apply(pooled).round(2).to_dict()
        print(f"every {period_s} s: pooled {pooled(homes):.3f}", by_kind)
        _print_confidence(homes)


def score(house: pd.DataFrame, found: pd.DataFrame) -> float:
    """Misassigned energy in the last rows, once the first have put names on the columns, as an owner would."""
    cut = teaching_rows(len(house))
    truth = house[appliance_names(house)].fillna(0).to_numpy(np.float64)
    named = np.zeros_like(truth)
    for column in found[appliance_names(found)].sum().nlargest(_COLUMNS_NAMED).index:
        watts = found[column].to_numpy()
        rows = np.flatnonzero(watts[:cut])
        missing = truth[rows] - named[rows]
        gains = (np.abs(missing) - np.abs(missing - watts[rows, None])).sum(axis=0)
        if gains.max() > 0:
            named[:, gains.argmax()] += watts
    return misassigned(named[cut:], truth[cut:])


def named(folder: Path) -> None:
    rows = {}
    for name in homes_in("houses"):
        with unseen(name, folder) as house:
            ways = {"discover": {}, "online": {"online": True}, "paper": {"method": "paper"}}
            mains = house[["time", "mains"]]
            rows[name] = {way: score(house, micronilm.discover(mains, **how).table) for way, how in ways.items()}  # type: ignore[arg-type]
    table = pd.DataFrame(rows).T
    print(table.round(3), table.mean().round(3), sep="\n")


def random_levels(seed: int, mean_s: int, period_s: int, *, off_between: bool = False) -> pd.DataFrame:
    """A fortnight of a load that holds a random level for a random time, about `mean_s`."""
    random = np.random.default_rng(seed)
    count = 2 * _FORTNIGHT_S // mean_s
    levels_w = random.integers(100, 3000, count)
    if off_between:
        levels_w[::2] = 100
    readings = (60 + random.exponential(mean_s, count)).astype(int) // period_s
    times_s = np.arange(0, _FORTNIGHT_S, period_s)
    return pd.DataFrame({"time": times_s, "mains": np.repeat(levels_w, readings)[: len(times_s)]})


def noise(_: Path) -> None:
    for title, off_between in ("one after another", False), ("off in between", True):
        cases = product(range(100, 105), (300, 1200, 7200), (10, 60))
        found = [micronilm.discover(random_levels(*case, off_between=off_between)).finds for case in cases]
        with_a_name = sum(any(find.confidence for find in finds) for finds in found)
        print(f"{title}: {len(found)} fortnights, {sum(map(bool, found))} with a find, {with_a_name} with a name")


def main() -> None:
    parts: dict[str, Callable[[Path], None]] = {
        "unaided": unaided,
        "online": lambda folder: unaided(folder, online=True),
    }
    parts |= {"compiled": compiled, "periods": periods, "named": named, "noise": noise}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", nargs="?", choices=parts, default="unaided")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.folder)


if __name__ == "__main__":
    main()
