import math

import numpy as np
import pandas as pd
import pytest

from micronilm.scoring import measures
from micronilm.scoring.measures import Tally

TRUTH = np.array([100.0, 100, 0, 0])
LATE = np.array([0.0, 100, 100, 0])


def test_errors_cancel_in_total_energy_but_not_per_reading():
    halves = (Tally.of_watts(LATE[rows], TRUTH[rows], np.ones(2), 15) for rows in (slice(2), slice(2, 4)))
    expected = {"sae": 0, "misassigned": 0.5, "mae_w": 50, "precision": 0.5, "recall": 0.5, "f1": 0.5}
    assert sum(halves, Tally()).measures(15).items() >= expected.items()


def test_everything_off_scores_a_half():
    assert measures.misassigned(0 * TRUTH, TRUTH) == 0.5


def test_an_appliance_that_never_ran_has_no_score():
    assert math.isnan(measures.misassigned(LATE, 0 * TRUTH))


def test_the_finite_state_f_score_takes_a_share_for_the_wrong_state():
    said, true = np.array([1, 3, 2, 0], np.uint8), np.array([1, 1, 0, 0], np.uint8)
    precision, recall = (2 - 2 / 4) / 3, (2 - 2 / 4) / 2
    expected = 2 * precision * recall / (precision + recall)
    assert Tally.of_states(said, true, 4).measures(15)["finite_state_f_score"] == pytest.approx(expected)


def test_percent_noisy():
    assert measures.noisy_share(pd.DataFrame({"mains": [150, 150, 50, 50], "plug": TRUTH}), ["plug"], np.ones(4)) == 0.5
