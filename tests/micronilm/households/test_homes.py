import numpy as np
import pytest
from pytest import approx

from micronilm import simulate_home
from micronilm.households.dice import Dice
from micronilm.households.homes import random_home
from micronilm.households.household import Household
from micronilm.households.place import Region


@pytest.mark.parametrize("seed", range(30))
def test_any_home_is_a_table_whose_loads_add_up_to_its_mains(seed):
    home = random_home(seed, days=2)
    assert len(home) == 2880 and (home["time"].diff()[1:] == 60).all() and (home >= 0).all(axis=None)
    assert (home["mains"] - home.iloc[:, 2:].sum(axis=1)).abs().max() < 15


def test_a_seed_gives_the_same_home_again():
    assert random_home(1, days=2).equals(random_home(1, days=2))
    assert not random_home(1, days=2)["mains"].equals(random_home(2, days=2)["mains"])


def test_another_seed_gives_other_days_in_the_demos_home():
    first, second = simulate_home(4, 10, seed=0), simulate_home(9, 10, seed=1)
    assert list(first) == ["time", "mains", "fridge", "dishwasher", "washing_machine", "kettle", "microwave"]
    assert not first["kettle"].equals(second["kettle"][: len(first)])
    for name in "kettle", "dishwasher":
        assert first[name].max() == approx(second[name].max(), rel=0.05)


@pytest.mark.parametrize("period_s", [1, 8, 900])
def test_a_run_keeps_its_energy_at_any_period_and_a_busy_appliance_starts_no_other(period_s):
    home = Household(Dice(0), Dice(0), Region.BRITAIN, 1, period_s, {}, travels=False)
    watts = home.watts([(10.3, [(2.5, 3000), (10, 60)]), (15, [(1, 999)])])
    assert watts.sum() * period_s / 60 == approx(2.5 * 3000 + 10 * 60)


def test_recorded_runs_stand_in_for_some_appliances():
    recorded = {"microwave": [[[(3.0, 9000.0)]]]}
    homes = [random_home(seed, days=2, recorded=recorded) for seed in range(30)]
    assert 0.1 < np.mean([home["microwave"].max() > 5000 for home in homes if "microwave" in home]) < 0.5
