import numpy as np
import pandas as pd
import pytest

import micronilm
from micronilm.models.closeness import is_close
from micronilm.models.compiler.labels import Label
from micronilm.models.compiler.trees.boosting import Booster, Lesson
from micronilm.models.compiler.trees.recording import clean_recording
from micronilm.models.compiler.trees.states import States, find_cuts
from micronilm.models.methods import Origin
from micronilm.scoring.measures import misassigned
from micronilm.table.frames import checked
from nilmcore.model.trees.forest import ZERO, score_forests
from support import GOLDEN

DAY = 1440
PLUGS = [Label(Origin.PLUG, "")] * 5


@pytest.fixture(scope="module")
def home():
    return micronilm.simulate_home(14, 60)


@pytest.fixture(scope="module")
def model(home):
    return micronilm.compile(home[: 10 * DAY])


@pytest.fixture(scope="module")
def unseen(home):
    return home[10 * DAY :].reset_index(drop=True)


def error(model, table, **changes):
    names = model.core.names
    return misassigned(micronilm.run(model, table.assign(**changes))[names], table[names])


def test_it_beats_the_papers_method_within_the_boards_memory(home, model, unseen):
    assert error(model, unseen) < 0.7 * error(micronilm.compile(home[: 10 * DAY], method="paper"), unseen)
    assert "esp32" in micronilm.inspect(model).boards


def test_a_new_constant_load_or_another_voltage_does_little_harm(model, unseen):
    usual = error(model, unseen)
    assert error(model, unseen, mains=unseen["mains"] + 100) < usual + 0.03
    for gain in (0.95, 1.05):  # answers that follow the mains exactly would be 0.025 worse
        assert error(model, unseen, mains=unseen["mains"] * gain) < usual + 0.05


def test_confidence_is_calibrated(model, unseen):
    names = model.core.names
    said = micronilm.confidence(model, unseen)[names].to_numpy() / 100
    close = is_close(micronilm.run(model, unseen)[names].to_numpy(), unseen[names].to_numpy())
    for group in (said < 0.8, said >= 0.8):
        assert group.sum() > 100 and close[group].mean() == pytest.approx(said[group].mean(), abs=0.12)


def test_the_same_table_gives_the_same_bytes(home):
    assert micronilm.compile(home[:400]).data == micronilm.compile(home[:400]).data


@pytest.mark.slow
def test_compile_says_what_it_could_not_learn_and_run_gives_the_confidence(cli, tmp_path, home):
    dice_w = 60 * np.random.default_rng(0).binomial(1, 0.3, 2 * DAY)  # no part of the mains
    home[: 2 * DAY][["time", "mains", "kettle"]].assign(dice=dice_w, spare=0).to_csv(tmp_path / "t.csv", index=False)
    done = cli("compile", "t.csv", "-o", "m.nilm", "--delay", "10min", cwd=tmp_path)
    assert "dice cannot be told apart" in done.stdout and "kettle cannot" not in done.stdout
    assert "spare never ran" in done.stderr
    assert "600 s after the reading" in cli("inspect", "m.nilm", cwd=tmp_path).stdout
    cli("run", "m.nilm", "t.csv", "-o", "out.csv", "--confidence", "sure.csv", cwd=tmp_path)
    result, sure = pd.read_csv(tmp_path / "out.csv"), pd.read_csv(tmp_path / "sure.csv")
    assert not result["spare"].any() and sure["time"].equals(result["time"])
    assert sure["dice"].mean() < 95 < sure["spare"].mean()


@pytest.mark.parametrize(("rows", "watts", "delay_s"), [(2, 100, 0), (2, 100, 1800), (300, 0, 0), (300, 65535, 1800)])
def test_a_table_with_nothing_to_learn_still_compiles(rows, watts, delay_s):
    table = pd.DataFrame({"time": 60 * np.arange(rows), "mains": watts, "plug": watts})
    result = micronilm.run(micronilm.compile(table, delay_s=delay_s), table)
    np.testing.assert_allclose(result["plug"], watts, rtol=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"delay_s": 60, "method": "paper"}, "does not look ahead"), ({"delay_s": 10**6}, "3,600 readings at most")],
)
def test_a_delay_that_cannot_be_is_refused(home, options, message):
    with pytest.raises(micronilm.MicronilmError, match=message):
        micronilm.compile(home, **options)


def test_the_papers_method_has_no_confidence(home):
    with pytest.raises(micronilm.MicronilmError, match="no confidence"):
        micronilm.confidence(micronilm.ModelFile.load(GOLDEN / "paper_v1.nilm"), home)


def test_spikes_and_silent_plugs_are_left_out(home):
    faulty = home.astype(float)
    faulty.loc[100, "kettle"] = 49_000
    faulty.loc[2 * DAY : 4 * DAY, "fridge"] = 0
    recording = clean_recording(checked(faulty), PLUGS, 60)
    unknown = dict(zip(home.columns[2:], np.isnan(recording.parts_w).sum(axis=1), strict=True))
    assert 2 * DAY <= unknown.pop("fridge") < 2.1 * DAY and unknown.pop("kettle") == 1 and not any(unknown.values())


@pytest.mark.slow
def test_a_plug_that_was_fitted_late_is_still_learned(home, model, unseen):
    late = home[: 10 * DAY][["time", "mains", "fridge"]].astype(float)
    late.loc[: 6 * DAY, "fridge"] = np.nan
    usual = misassigned(micronilm.run(model, unseen)["fridge"], unseen["fridge"])
    assert error(micronilm.compile(late), unseen) < usual + 0.05


def test_states_are_found_beside_a_heater():
    watts = np.repeat([0, 2, 200, 210, 2000, 2040, np.nan], [900, 50, 100, 60, 30, 20, 5]).astype(np.float32)
    states = States.between(find_cuts(watts), watts)
    assert list(states.levels_w) == [0, 200, 2000] and states.of(watts)[-1] == -1


def test_the_boards_trees_say_what_lightgbm_learned():
    features = np.random.default_rng(0).choice(ZERO + np.array([-900, -3, 0, 1, 40, 2000]), (3000, 2)).astype(np.uint16)
    labels = (features[:, 0] > ZERO) & (features[:, 1] > ZERO - 900)
    forest = Booster(features).classifier(Lesson(np.arange(3000), labels, np.ones(3000), 30))
    tables = [part.ravel().tolist() for part in (forest.tested, forest.cuts, forest.leaves)]
    for row, label in zip(features[:200].tolist(), labels, strict=False):
        score = [0]
        score_forests(row, *tables, [0, len(forest.leaves)], [forest.bias], [0], 1, score)
        assert (score[0] > ZERO) == label


def test_a_plug_in_another_unit_is_pointed_out(home, caplog):
    clean_recording(checked(home.assign(fridge=home["fridge"] * 60)), PLUGS, 60)
    assert "fridge mostly reads far more than the mains" in caplog.text and "kettle" not in caplog.text
