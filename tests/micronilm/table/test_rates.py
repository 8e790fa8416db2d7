import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

import micronilm
from micronilm.models.decoding import Decoding
from micronilm.table.frames import checked
from micronilm.table.rates import slowed_to
from micronilm.table.spans import held_s, kwh_of
from support import GOLDEN

MODEL = GOLDEN / "paper_v1.nilm"  # a reading every 30 s


def kwh(table, name="mains"):
    return kwh_of(table[name].to_numpy(), held_s(table["time"].to_numpy()))


@pytest.fixture(scope="module")
def home():
    return micronilm.simulate_home(4, 5)


def at_rates(home, *steps_s):
    """Equal shares of the home, each at its own rate."""
    shares = np.array_split(np.arange(len(home)), len(steps_s))
    return home.iloc[np.concatenate([rows[:: step_s // 5] for rows, step_s in zip(shares, steps_s, strict=True)])]


STRETCHES = st.tuples(st.sampled_from([1, 5, 30, 60, 900]), st.integers(6, 40), st.sampled_from([0, 0, 7200]))


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STRETCHES, max_size=4), st.integers(0, 99))
@pytest.mark.slow
def test_every_command_agrees_on_the_energy(tmp_path, caplog, stretches, seed):
    """Each stretch has a step, a number of rows, and a gap before it. Most rows have the model's rate."""
    stretches = [*stretches[:2], (30, 200, 0), *stretches[2:]]
    lengths_s = np.concatenate([[step_s] * rows for step_s, rows, _ in stretches])
    gaps_s = np.concatenate([[gap_s] + [0] * (rows - 1) for _, rows, gap_s in stretches])
    watts = np.random.default_rng(seed).integers(100, 3000, len(lengths_s))
    table = pd.DataFrame({"time": 1_700_000_000 + (lengths_s + gaps_s).cumsum() - lengths_s, "mains": watts})
    table.to_csv(path := tmp_path / "home.csv", index=False)
    true_kwh = watts @ lengths_s / 3.6e6
    caplog.clear()
    with caplog.at_level("INFO"):
        converted = micronilm.convert(path)
    assert f"{true_kwh:,.3f} kWh" in caplog.text
    for result in table, converted, micronilm.discover(path).table, micronilm.run(MODEL, path):
        assert micronilm.summarize(result, timezone="UTC").kwh["mains"] == approx(true_kwh)


@pytest.mark.parametrize("steps_s", [(30, 30, 30, 5), (5, 30), (30, 30, 90, 30)])
def test_a_model_gives_the_same_energy_at_any_rate(home, steps_s):
    table = at_rates(home, *steps_s)
    even, mixed = micronilm.run(MODEL, at_rates(home, 30)), micronilm.run(MODEL, table)
    assert mixed["time"].tolist() == table["time"].tolist()
    assert kwh(mixed, "fridge") == approx(kwh(even, "fridge"), rel=0.1)


@pytest.mark.parametrize("name", ["trees_live", "trees_delayed"])
def test_pieces_change_nothing_across_rates_gaps_and_a_freeze(name):
    model = micronilm.ModelFile.load(GOLDEN / f"{name}_v1.nilm")
    steps_s = np.repeat(model.core.period_s * np.array([1, 0.2, 99, 0.2, 1, 4, 1]), [900, 300, 1, 300, 900, 50, 300])
    watts = micronilm.simulate_home(1, 30)["mains"].to_numpy(copy=True)[: len(steps_s)]
    watts[1600:2300] = 2148
    table = checked(pd.DataFrame({"time": steps_s.cumsum(), "mains": watts}))
    whole = micronilm.run(model, table)
    pieces = (table[row : row + 113] for row in range(0, len(table), 113))
    assert pd.concat(Decoding(model).results(pieces), ignore_index=True).equals(whole)
    assert whole[["time", "mains"]].equals(table) and (whole["other"][2000:2300] == 2148).all()


def test_a_faster_stretch_teaches_at_the_models_period(home):
    table = checked(at_rates(home, 60, 5))
    slowed = slowed_to(table, 60)
    assert len(slowed) == approx(4 * 1440, abs=10) and kwh(slowed, "kettle") == approx(kwh(table, "kettle"))
