"""Reads `recipe.toml`, and the recordings that it names."""

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import pandas as pd

from micronilm.households.household import Recorded
from micronilm.training.recordings import Recording, recording_of
from micronilm.training.runs import recorded_runs
from tools.datasets import DATA, recording

_RECIPE = tomllib.loads(Path(__file__).with_name("recipe.toml").read_text("utf-8"))
STEPS: dict[str, int] = _RECIPE["steps"]
FOLDS = (0, 1)


def fold_of(name: str) -> int | None:
    return next((home.get("fold") for home in _RECIPE["homes"] if name in home["tables"]), None)


@cache
def homes(fold: int | None) -> list[Recording]:
    return [
        recording_of(pd.read_csv(recording(name)).drop(columns=home.get("unplugged", []))).lacking(home["lacks"])
        for home in _RECIPE["homes"]
        if home.get("fold") == fold
        for name in home["tables"]
    ]


def runs_of(recordings: list[Recording]) -> Recorded:
    """With those of the lone plugs."""
    return recorded_runs([*recordings, *_plugs()])


def _plugs() -> Iterator[Recording]:
    for path in sorted(DATA.glob(_RECIPE["plugs"])):
        watts = pd.read_csv(path).groupby("time")["watts"].mean()
        table = pd.DataFrame({"mains": watts, path.name.partition(".")[0]: watts}).reset_index()
        yield recording_of(table, may_freeze=False)
