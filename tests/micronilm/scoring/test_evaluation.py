import json

import pandas as pd
import pytest
from pytest import approx

import micronilm
from micronilm import MicronilmError
from micronilm.table.storage import write_table
from support import GOLDEN

MODEL = GOLDEN / "paper_v1.nilm"


@pytest.fixture(scope="module")
def home():
    return micronilm.simulate_home(2, 30)


@pytest.mark.slow
def test_a_saved_model_scores_as_its_result_does(cli, tmp_path, home):
    write_table(home, tmp_path / "home.parquet")
    cli("run", MODEL, "home.parquet", "-o", "out.parquet", cwd=tmp_path)
    scores = micronilm.evaluate(home, model=MODEL)
    error_w = (micronilm.run(MODEL, home)["fridge"] - home["fridge"]).abs()
    assert scores.appliances.loc["fridge", "misassigned"] == approx(error_w.sum() / (2 * home["fridge"].sum()))
    assert micronilm.evaluate(home, result=tmp_path / "out.parquet").appliances.equals(scores.appliances)
    printed = cli("evaluate", "home.parquet", "--model", MODEL, cwd=tmp_path).stdout
    assert f"{scores.overall.loc['overall', 'misassigned']:.3f}" in printed


def test_a_result_may_have_another_span_rate_and_numbered_finds(home, caplog):
    day = home[:2880]
    result = day[["time", "mains"]].assign(fridge_1=day["fridge"] / 4, fridge_7=day["fridge"] / 2, unknown_2=5)
    faster = result.loc[result.index.repeat(3)].assign(time=range(day["time"][0], day["time"][0] + 86_400, 10))
    scores = micronilm.evaluate(home, result=faster).appliances
    assert list(scores.index) == ["fridge"] and "'kettle'" in caplog.text
    assert scores.loc["fridge", "misassigned"] == approx(0.125, abs=0.002)
    assert scores.loc["fridge", "true_kwh"] == approx(day["fridge"].sum() / 120_000)


def test_what_cannot_be_scored_is_refused(home):
    for options, message in [
        ({"result": home.assign(time=home["time"] + 10**6)}, "share no moment"),
        ({"result": home[["time", "mains"]].assign(sauna=0)}, "no appliance is in both"),
        ({"result": home, "model": MODEL}, "not both"),
        ({"model": MODEL, "folds": 3}, "compile nothing"),
    ]:
        with pytest.raises(MicronilmError, match=message):
            micronilm.evaluate(home, **options)


def test_the_truth_is_matched_by_kind_however_it_is_spelled(home):
    truth = home[["time", "mains"]].assign(
        ev=home["kettle"], **{"Air conditioner": home["dishwasher"]}, fridge=home["fridge"] // 2
    )
    truth["freezer"] = home["fridge"] - truth["fridge"]
    result = home[["time", "mains", "fridge"]].assign(car_charger=home["kettle"], heat_pump_3=home["dishwasher"])
    scores = micronilm.evaluate(truth, result=result).appliances
    assert scores["misassigned"].to_dict() == {"ev": 0, "Air conditioner": 0, "fridge + freezer": 0}
    paired = micronilm.evaluate(truth, result=result, pairs={"fridge": "fridge"}).appliances
    assert paired.loc["fridge", "misassigned"] == approx(0.5, abs=0.02) and "freezer" not in paired.index


def test_what_a_plug_taught_stands_for_that_plug_alone(home):
    scores = micronilm.evaluate(home.assign(freezer=home["fridge"]), model=MODEL).appliances
    assert scores.loc["fridge"].equals(micronilm.evaluate(home, model=MODEL).appliances.loc["fridge"])


@pytest.mark.slow
def test_the_measures_that_papers_quote_come_as_json(cli, tmp_path):
    times = range(1_767_571_200, 1_767_571_680, 60)
    truth = {"Fridge": [0, 40, 100, 100, 100, 0, 0, None], "the den": [0, 0, 0, 30, 30, 0, 0, 0], "kettle": 0}
    result = {"fridge": [60, 40, 100, 80, 0, 60, 60, 90], "unknown_1": [0, 0, 0, 20, 0, 0, 0, 0], "kettle": 0}
    result["unknown_2"] = [0, 0, 0, 10, 10, 0, 0, 0]
    for name, columns in ("truth.csv", truth), ("out.csv", result):
        pd.DataFrame({"time": times, "mains": range(500, 508), **columns}).to_csv(tmp_path / name, index=False)
    flags = "truth.csv", "--result", "out.csv", "--json", "--pair", "the den=unknown_1", "--pair", "the den=unknown_2"

    def scores(*more):
        return json.loads(cli("evaluate", *flags, *more, cwd=tmp_path).stdout)["appliances"]

    usual = scores()
    expected = {"on_w": 50, "mae_w": 300 / 7, "sae": 60 / 340, "precision": 2 / 5, "recall": 2 / 3, "f1": 1 / 2}
    assert {key: usual["Fridge"][key] for key in expected} == approx(expected)
    assert usual["the den"]["recall"] == 0.5 and usual["kettle"]["f1"] is None
    own = scores("--on-watts", "5", "--on-watts", "fridge=70")
    assert own["the den"]["recall"] == own["Fridge"]["precision"] == 1
    for mistake, message in [
        (("--pair", "kettle"), "TRUTH=ANSWER"),
        (("--pair", "ketle=kettle"), "'ketle' is not in the truth"),
        (("--pair", "kettle=unknown_1"), "paired twice"),
        (("--pair", "kettle=ketle"), "'ketle' is not among the answers"),
        (("--on-watts", "ketle=5"), "'ketle'"),
        (("--on-watts", "kettle=lots"), "not a number of watts"),
        (("--on-watts", "nan"), "not a number of watts"),
    ]:
        assert message in cli("evaluate", *flags, *mistake, cwd=tmp_path, fails=True).stderr
