import logging

import numpy as np
import pandas as pd
import pytest

import micronilm
from micronilm.models.compiler.hmm import count_super_states, mixed_radix_index
from micronilm.models.compiler.peaks import bin_watts_for, find_states


def test_table_1_of_the_paper():
    states = find_states(np.array([900, 80, 100, 620, 200, 100]), 4)
    assert list(states.peaks) == [0, 3]
    assert states.probabilities == pytest.approx([0.45, 0.55])


def test_a_peak_must_pass_epsilon():
    assert list(find_states(np.array([524_323, 0, 110, 0, 111]), 4).peaks) == [0, 4]


def test_only_the_tallest_peaks_stay():
    assert list(find_states(np.array([9, 0, 5, 0, 2, 0, 7, 0, 6]), 4).peaks) == [0, 2, 6, 8]


def test_bins_are_no_finer_than_the_meter():
    assert bin_watts_for(23 * np.random.default_rng(0).integers(0, 30, 100_000)) == 23


def test_the_mixed_radix_index_is_exact_past_64_bits():
    assert mixed_radix_index(np.array([[1, 2, 3]], np.uint8), [2, 3, 4])[0] == 1 * 12 + 2 * 4 + 3
    assert mixed_radix_index(np.full((1, 32), 15, np.uint8), [16] * 32)[0] == 16**32 - 1


def test_no_transition_is_counted_across_a_gap():
    states, _ = count_super_states(np.array([[0], [0], [1], [1]], np.uint8), [2], np.array([1, 0, 1, 0], bool))
    assert list(zip(states.transitions.columns, states.transitions.rows, strict=True)) == [(0, 0), (1, 1)]


def test_the_same_table_gives_the_same_bytes():
    first, second = (micronilm.compile(micronilm.simulate_home(2, 30), method="paper") for _ in range(2))
    assert first.data == second.data


def test_a_model_sheds_its_rarest_entries_to_fit_and_says_so(caplog):
    random = np.random.default_rng(0)
    loads = {f"load {n}": (100 + 37 * n) * (np.cumsum(random.random(9000) < 0.03) % 2) for n in range(32)}
    table = pd.DataFrame({"time": np.arange(9000), "mains": sum(loads.values()), **loads})
    with caplog.at_level(logging.INFO):
        fitted = micronilm.compile(table, method="paper")
    assert 43 * 1024 < len(fitted.data) <= 44 * 1024 < len(micronilm.compile(table, method="paper", board="host").data)
    assert "dropped the rarest" in caplog.text


def test_rows_where_a_plug_dropped_out_teach_nothing():
    table = micronilm.simulate_home(2, 30)
    holed = table.assign(kettle=table["kettle"].mask(table.index.to_series().between(1000, 1999)))
    without = table.drop(index=range(1000, 2000))
    assert micronilm.compile(holed, method="paper").data == micronilm.compile(without, method="paper").data


def test_nineteen_real_circuits_compile_and_run(shared_data):
    house = micronilm.read_table(shared_data / "circuits" / "redd3.csv.gz")[:120_000]
    model = micronilm.compile(house, method="paper")
    result = micronilm.run(model, house)
    assert len(model.core.names) == 19 and len(model.data) <= 48 * 1024
    assert (result[model.core.names] - house[model.core.names]).abs().sum().sum() < house[model.core.names].sum().sum()
