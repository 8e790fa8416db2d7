"""The shipped weights, in simulated homes that they were neither fitted to nor measured in."""

import numpy as np
import pytest

from micronilm.households.place import Region
from nilmcore.discovery import suggester
from nilmcore.discovery.weights import CONFIDENCES, KINDS, LAYERS
from tools.discovery_accuracy import random_levels
from tools.suggester.examples import example
from tools.suggester.simulated_homes import simulated_examples


def named(home):
    """Each named find's position, kind and confidence, with no region given."""
    scores = suggester.scores(LAYERS, map(bytearray, home.untold))
    verdicts = [(find, *suggester.best(kinds_scores, CONFIDENCES)) for find, kinds_scores in enumerate(scores)]
    return [verdict for verdict in verdicts if verdict[2]]


def test_names_are_about_as_often_right_as_their_confidence_says():
    homes = simulated_examples(range(4_000_001, 4_000_016), {})
    verdicts = [
        (home.right[f, kind] > home.booked[f] / 2, sure, kind) for home in homes for f, kind, sure in named(home)
    ]
    right, confidence, kinds = np.transpose(verdicts)
    assert 100 * right.mean() == pytest.approx(confidence.mean(), abs=7)
    assert right[confidence >= 80].mean() >= 0.8 and len(set(kinds)) >= len(KINDS) - 2


@pytest.mark.parametrize("period_s", [10, 60])
@pytest.mark.parametrize("off_between", [False, True])
def test_random_levels_get_no_name(period_s, off_between):
    for seed in range(3):
        for mean_s in 300, 1200, 7200:
            mains_w = random_levels(seed, mean_s, period_s, off_between=off_between)["mains"].to_numpy(np.float32)
            assert named(example(mains_w, {}, period_s, Region.BRITAIN)) == []
