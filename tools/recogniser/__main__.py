"""Rebuilds the shipped weights from nothing: `python -m tools.recogniser FOLDER`. Needs PyTorch, and some hours.

FOLDER is given `shipped.npz`, to copy into the package, and `without_0.npz` and `without_1.npz`, which have not seen
one fold of the open homes each. It keeps each stage, so that an interrupted run goes on, and so that several processes
can share the work with `--only`.
"""

import argparse
import logging
import pickle
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from micronilm.discovery.recogniser.confidence import clue_count
from micronilm.discovery.recogniser.scales import QUARTERS, SCALES, Scale
from micronilm.discovery.recogniser.weights import Weights
from micronilm.home.kinds import ON_W
from micronilm.training.examples import Examples, Shares
from micronilm.training.fitting import Arrays, taught, trained, untrained
from tools.recogniser import recipe
from tools.recogniser.calibration import Trial, fitted, real_trials, simulated_trials

_FIRST_RATES = (2.5e-3, 1e-4)
_FIRST_SHARES = Shares(real=0.03, noise=0.015)  # the real homes are those that are never scored
_LOOK_ALIKE_RATES = (1.3e-3, 1e-4)
_FOLDS_SEEN = {"shipped": (0, 1), "without_0": (1,), "without_1": (0,)}

Stage = TypeVar("Stage")


class Stages:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def from_simulation(self, scale: Scale) -> Arrays:
        def make() -> Arrays:
            homes = recipe.homes(None)
            examples = Examples(0, scale, list(ON_W), homes, recipe.runs_of(homes), _FIRST_SHARES)
            start, checkpoint = untrained(scale, len(ON_W)), self._folder / f"{scale.name}.checkpoint"
            return trained(start, ON_W, examples, recipe.STEPS[scale.name], _FIRST_RATES, checkpoint)

        return self._kept(scale.name, make)

    def with_look_alikes(self) -> Arrays:
        def make() -> Arrays:
            examples = Examples(2, QUARTERS, list(ON_W), [], {}, _FIRST_SHARES._replace(look_alike=0.35))
            start, steps = self.from_simulation(QUARTERS), recipe.STEPS["look_alikes"]
            return trained(start, ON_W, examples, steps, _LOOK_ALIKE_RATES, self._folder / "look_alikes.checkpoint")

        return self._kept("look_alikes", make)

    def with_real_homes(self, scale: Scale, output: str) -> Arrays:
        def make() -> Arrays:
            homes = [home for fold in (None, *_FOLDS_SEEN[output]) for home in recipe.homes(fold)]
            start = self.with_look_alikes() if scale is QUARTERS else self.from_simulation(scale)
            return taught(start, ON_W, scale, homes, recipe.runs_of(homes), recipe.STEPS["real"])

        return self._kept(f"{scale.name}_{output}", make)

    def uncalibrated(self, output: str) -> Weights:
        networks = {scale: self.with_real_homes(scale, output) for scale in SCALES}
        return Weights(ON_W, networks, {scale: np.zeros(clue_count(scale), np.float32) for scale in SCALES})

    def save_calibrated(self) -> None:
        """No output's confidence is fitted on a home that it is scored on, or by weights that learned from the home."""
        weights = {output: self.uncalibrated(output) for output in _FOLDS_SEEN}
        trials: dict[tuple[Scale, int | None], list[Trial]] = {}
        for scale in SCALES:
            trials[scale, None] = [*simulated_trials(weights["shipped"], scale)]
            for fold in recipe.FOLDS:
                trials[scale, fold] = [*real_trials(weights[f"without_{fold}"], scale, recipe.homes(fold))]
        for output, folds in _FOLDS_SEEN.items():
            slopes = {scale: fitted([t for fold in (None, *folds) for t in trials[scale, fold]]) for scale in SCALES}
            replace(weights[output], slopes=slopes).save(self._folder / f"{output}.npz")

    def _kept(self, name: str, make: Callable[[], Stage]) -> Stage:
        path = self._folder / f"{name}.pickle"
        if not path.exists():
            path.write_bytes(pickle.dumps(make()))
        stage: Stage = pickle.loads(path.read_bytes())
        return stage


def main() -> None:
    networks = {f"{scale.name}_{output}": (scale, output) for scale in SCALES for output in _FOLDS_SEEN}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=networks, default=[], help="just train these networks")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    stages = Stages(arguments.folder)
    for name in arguments.only:
        stages.with_real_homes(*networks[name])
    if not arguments.only:
        stages.save_calibrated()


if __name__ == "__main__":
    main()
