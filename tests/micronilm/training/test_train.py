import shutil

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import micronilm
from micronilm.discovery.recogniser.scales import QUARTERS, SCALES
from micronilm.discovery.recogniser.weights import SHIPPED, VARIABLE, chosen_weights
from micronilm.errors import MicronilmError
from micronilm.home.kinds import ON_W
from micronilm.scoring.measures import misassigned
from micronilm.training.examples import Examples, Shares
from micronilm.training.recordings import recording_of
from support import unavailable


@pytest.fixture
def torch():
    try:
        import torch
    except ImportError:
        unavailable("PyTorch is not installed; the `train` extra has it")
    return torch


def with_a_lathe(seed, days=6):
    """Three rising steps, twice a day: like nothing that the shipped weights know."""
    home, random = micronilm.simulate_home(days, 60, seed), np.random.default_rng(seed)
    watts = np.zeros(len(home), int)
    for start in np.arange(0, len(home), 720) + random.integers(0, 600, 2 * days):
        watts[start : start + 75] = np.repeat([500, 1000, 1500], 25)
    return home.assign(mains=home["mains"] + watts, Lathe=watts)


@pytest.mark.slow
def test_a_kind_is_added_and_found_in_other_days_and_the_rest_are_kept(torch, cli, tmp_path, monkeypatch):
    with_a_lathe(0, days=10).to_csv(tmp_path / "lab.csv", index=False)
    shipped = SHIPPED.read_bytes()
    cli("train", "lab.csv", "-o", "own.npz", "--add", "lathe", "--steps", "500", cwd=tmp_path, timeout=1200)
    assert SHIPPED.read_bytes() == shipped
    unseen = with_a_lathe(1)
    assert "lathe" not in micronilm.discover(unseen).table
    monkeypatch.setenv(VARIABLE, str(tmp_path / "own.npz"))
    found = micronilm.discover(unseen)
    assert misassigned(found.table["lathe"].to_numpy(), unseen["Lathe"].to_numpy()) < 0.2
    assert misassigned(found.table["fridge"].to_numpy(), unseen["fridge"].to_numpy()) < 0.25
    found.save(tmp_path / "home.nilm")
    assert "lathe" in cli("name", "--file", "home.nilm", cwd=tmp_path).stdout


@pytest.mark.slow
def test_an_interrupted_run_goes_on_to_the_same_weights(torch, tmp_path, monkeypatch):
    from micronilm.training import fitting

    def run(checkpoint):
        start, examples = (
            fitting.untrained(QUARTERS, len(ON_W)),
            Examples(0, QUARTERS, list(ON_W), [], {}, Shares(0, 0)),
        )
        return fitting.trained(start, ON_W, examples, 3, (1e-3, 0), checkpoint)

    def interrupt_at_the_end(message, step, figures):
        if step == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "_STEPS_A_REPORT", 2)
    whole = run(None)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting._log, "info", interrupt_at_the_end)
        run(tmp_path / "checkpoint")
    steps = []
    monkeypatch.setattr(fitting._log, "info", lambda message, step, figures: steps.append(step))
    resumed = run(tmp_path / "checkpoint")
    assert steps == [3] and all(np.array_equal(whole[name], resumed[name]) for name in whole)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("lab.csv", "-o", "lab.csv"), "also an input"),
        (("lab.csv", "-o", "notes.txt"), "is not a file of weights"),
        (("lab.csv", "-o", SHIPPED), "ship with micronilm"),
        (("lab.csv", "-o", "own.npz", "--add", "kiln"), "no table has a column 'kiln'"),
        (("lab.csv", "-o", "own.npz", "--add", "solar"), "cannot be a kind"),
        (("lab.csv", "-o", "own.npz", "--lacks", "kettle"), "does not lack it"),
        (("lab.csv", "-o", "own.npz", "--lacks", "spaceship"), "not a kind"),
        (("bare.csv", "-o", "own.npz"), "no column of a kind"),
        (("lab.csv", "-o", "own.npz", "--weights", "notes.txt"), "holds no weights"),
    ],
)
def test_a_refusal_comes_before_any_training(torch, cli, tmp_path, arguments, message):
    home = micronilm.simulate_home(1, 60)
    home.to_csv(tmp_path / "lab.csv", index=False)
    home[["time", "mains"]].to_csv(tmp_path / "bare.csv", index=False)
    (tmp_path / "notes.txt").write_text("mine")
    assert message in cli("train", *arguments, cwd=tmp_path, fails=True).stderr
    assert not (tmp_path / "own.npz").exists() and (tmp_path / "notes.txt").read_text() == "mine"


def test_weights_come_back_as_they_were_saved_and_damage_is_named(tmp_path, monkeypatch):
    chosen_weights().save(tmp_path / "own.npz")
    chosen_weights().save(tmp_path / "own.npz")
    home = micronilm.simulate_home(2, 60)
    assert micronilm.discover(home, weights=tmp_path / "own.npz").table.equals(micronilm.discover(home).table)
    shutil.copy(SHIPPED, cut := tmp_path / "cut.npz")
    cut.write_bytes(cut.read_bytes()[:100_000])
    np.savez(tmp_path / "other.npz", anything=np.zeros(3))
    for path in cut, tmp_path / "other.npz":
        with pytest.raises(MicronilmError, match="damaged, or holds no weights"):
            micronilm.discover(home, weights=path)
    monkeypatch.setenv(VARIABLE, str(tmp_path / "absent.npz"))
    with pytest.raises(MicronilmError, match=VARIABLE):
        micronilm.compile(home[["time", "mains"]])


@pytest.mark.parametrize("scale", SCALES, ids=lambda scale: scale.name)
def test_a_kind_with_no_meter_is_not_taught_to_be_absent(scale):
    home = micronilm.simulate_home(6, 60)[["time", "mains", "kettle"]]
    examples = Examples(0, scale, list(ON_W), [recording_of(home).lacking(["shower"])], {}, shares=Shares(1, 0))
    batch = examples.batch(3)
    room_w = dict(zip(ON_W, (batch.most_w - batch.least_w).mean(axis=(0, 1)), strict=True))
    assert room_w["car_charger"] > 20 and room_w["shower"] == 0
    assert all(np.isfinite(part).all() for part in (*batch.window, *batch[1:]))


def test_a_recording_keeps_its_clock_and_energy_across_a_long_gap():
    home = micronilm.simulate_home(2, 6)
    later = home.assign(time=home["time"] + 400 * 86_400 + 3600)
    recording = recording_of(pd.concat([home, later], ignore_index=True))
    assert len(recording.mains_w) * recording.slice_s == 4 * 86_400 + 3600
    assert np.nansum(recording.kinds_w["kettle"]) * 10 == approx(2 * home["kettle"].sum() * 6, rel=0.02)
