"""A default model through the whole firmware, from the clamp's waveforms to the saved totals."""

import pytest

import micronilm
from tools.simulated_day import compare

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("delay_s", [0, 1800])
def test_the_board_books_what_the_host_does(micropython, delay_s):
    home = micronilm.simulate_home(days=6)  # a model that saw one dishwasher run turns on the clamp's noise
    unseen = home["time"] >= home["time"].iloc[-1] - 8 * 3600
    totals_wh = compare(home[unseen], micronilm.compile(home[~unseen], delay_s=delay_s))
    mains, parts = totals_wh.loc["mains"], totals_wh.drop("mains")
    assert mains["board"] == pytest.approx(mains["host"], rel=0.01)
    assert parts["board"].sum() == pytest.approx(mains["board"], abs=len(parts))
    assert parts["board"].drop(["always_on", "other"]).sum() > 0.1 * mains["board"]
    assert (parts["board"] - parts["host"]).abs().sum() < 0.05 * mains["host"], totals_wh
