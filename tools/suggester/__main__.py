"""Rebuilds nilmcore/discovery/weights.py: `python -m tools.suggester FOLDER`. Needs PyTorch, and 6 minutes on one core.

It prints how the weights do in simulated homes that they have not seen. FOLDER is given two more sets, which have not
seen one fold of the open homes each.
"""

import argparse
from pathlib import Path

from nilmcore.discovery import weights
from tools.recogniser import recipe
from tools.suggester.fitting import fit
from tools.suggester.judging import confidences, report, verdicts
from tools.suggester.real_homes import real_examples
from tools.suggester.simulated_homes import random_levels, simulated_examples
from tools.suggester.weights_file import path_without, source

_FITTING_SEEDS = range(1_000_000, 1_000_900)
_CONFIDENCE_SEEDS = range(2_000_000, 2_000_160)
_TESTING_SEEDS = range(3_000_000, 3_000_080)
_RANDOM_SEEDS = range(6_000_000, 6_000_700)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)

    recorded = recipe.runs_of(recipe.homes(None))  # from homes that are in neither fold
    simulated = [*simulated_examples(_FITTING_SEEDS, recorded), *map(random_levels, _RANDOM_SEEDS)]
    unfitted = list(simulated_examples(_CONFIDENCE_SEEDS, recorded))
    real = [[one for home in recipe.homes(fold) for one in real_examples(home, recorded)] for fold in recipe.FOLDS]
    lessons = {path_without(fold, arguments.folder): real[1 - fold] for fold in (0, 1)}
    for path, taught in (lessons | {Path(weights.__file__): real[0] + real[1]}).items():
        layers, usual_habits = fit(simulated + taught, arguments.seed)
        table = confidences(verdicts(layers, unfitted))
        path.write_text(source(layers, usual_habits, table))
    homes = list(simulated_examples(_TESTING_SEEDS, recorded))
    print(report(verdicts(layers, homes), table, homes))


if __name__ == "__main__":
    main()
