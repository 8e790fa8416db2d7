"""Short versions of tools.soak."""

import copy

import numpy as np
import pytest

import micronilm
from support import GOLDEN
from tools.soak.board import SoakedBoard


@pytest.fixture
def soaked(micropython, tmp_path):
    return SoakedBoard(tmp_path, micronilm.simulate_home(days=2)["mains"].to_numpy(), 6)


@pytest.mark.parametrize("save", ["first", "usual", "finds"])
@pytest.mark.slow
def test_a_cut_at_every_write_of_a_save_loses_one_interval_at_most(soaked, blank_learner, save):
    soaked.deploy(blank_learner if save == "finds" else (GOLDEN / "paper_v1.nilm").read_bytes())
    if save != "first":
        soaked.live(600)
    image = soaked.folder / "image"
    before = image.read_bytes()
    seconds = {"first": 299, "usual": 599, "finds": 200}[save]  # a Ctrl-C saves the finds too
    for write in range(200):
        image.write_bytes(before)
        board = copy.deepcopy(soaked)
        board.live(seconds, cut_at_write=write, stop=save == "finds", serial_read=True)
        cut_within_the_save = board.counts["cut"] and board.lived_s == seconds
        assert "damaged" not in board.live(1, serial_read=True)[0]["problem"] and board.worst_loss_s <= 300
        if not cut_within_the_save:
            break
    assert {"first": 3, "usual": 0, "finds": 50}[save] < write < 199


@pytest.mark.slow
def test_outages_a_full_flash_and_an_unread_port_lose_nothing(soaked):
    soaked.deploy((GOLDEN / "paper_v1.nilm").read_bytes())
    soaked.live(1)
    before = soaked.erases()
    soaked.live(86_400, outages=True, full=True)
    soaked.live(1, serial_read=True)
    assert soaked.counts["outage"] > 3 and soaked.counts["topic"] > 100
    assert soaked.kept_ws == pytest.approx(soaked.powered_ws, rel=0.001)
    assert np.max(soaked.erases() - before) < 20


def test_wild_samples_and_failing_reads_spoil_no_reading(soaked):
    soaked.rough_adc = True
    soaked.deploy((GOLDEN / "paper_v1.nilm").read_bytes())
    soaked.live(900)
    soaked.live(1, serial_read=True)
    assert soaked.adc["windows"] > 890 and soaked.kept_ws == pytest.approx(soaked.powered_ws, rel=0.005)
