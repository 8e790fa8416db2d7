import numpy as np
import pytest

from micronilm.table.habits import RunCounter

WASH = [2000] * 20 + [180] * 20 + [3] * 12 + [450] * 15


@pytest.mark.parametrize(
    ("day", "runs"), [(WASH, 1), (([2000] * 15 + [0] * 12) * 3, 3), (([90] * 20 + [0] * 12) * 3, 3)]
)
def test_a_soak_is_part_of_a_run_and_a_thermostats_rest_is_not(day, runs):
    watts, counter = np.tile(np.pad(np.array(day, float), (600, 840 - len(day))), 4), RunCounter()
    starts_s = 60 * np.arange(len(watts))
    counter.add(starts_s, starts_s + 60, watts)
    assert counter.finish().runs == 4 * runs
