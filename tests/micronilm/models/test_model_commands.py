import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import micronilm
from micronilm.models.decoding import Decoding
from micronilm.table.frames import checked
from support import GOLDEN

MODEL = GOLDEN / "paper_v1.nilm"


@pytest.fixture(scope="module")
def home():
    return micronilm.simulate_home(4, 30)


@pytest.mark.slow
def test_demo_says_that_it_is_simulated_and_beats_everything_off(cli, tmp_path):
    printed = cli("demo", cwd=tmp_path).stdout
    overall = next(line for line in printed.splitlines() if line.startswith("overall"))
    assert "SIMULATED" in printed and float(overall.split()[1]) < 0.3


@pytest.mark.slow
@pytest.mark.parametrize(("unit", "watts_each"), [("W", 1), ("A", 230), ("Wh", 120)])
def test_compile_then_run_in_each_unit(cli, tmp_path, home, unit, watts_each):
    (home.set_index("time") / watts_each).to_csv(tmp_path / "home.csv")
    cli("compile", "home.csv", "-o", "home.nilm", "--method", "paper", "--unit", unit, cwd=tmp_path)
    cli("run", "home.nilm", "home.csv", "-o", "out.csv.gz", cwd=tmp_path)
    result = pd.read_csv(tmp_path / "out.csv.gz")
    if unit == "A":
        assert set(result.pop("quantity")) == {"apparent"}
    expected = micronilm.run(micronilm.compile(home, method="paper"), home)
    pd.testing.assert_frame_equal(result, expected, check_dtype=False)
    assert (result.drop(columns=["time", "mains"]).sum(axis=1) == result["mains"]).all()


def test_hourly_readings_compile():
    hourly = micronilm.simulate_home(60, 60).groupby(np.arange(86400) // 60).mean()
    model = micronilm.compile(hourly.assign(time=3600 * hourly.index), method="paper")
    assert model.core.period_s == 3600


@pytest.mark.parametrize("period_s", [5, 30])
def test_pieces_of_any_size_give_the_same_result(period_s):
    model, table = micronilm.ModelFile.load(MODEL), checked(micronilm.simulate_home(1, period_s))
    pieces = [table[start:end] for start, end in [(0, 50), (50, 51), (51, 1000), (1000, None)]]
    streamed = pd.concat(Decoding(model).results(pieces), ignore_index=True)
    pd.testing.assert_frame_equal(streamed, micronilm.run(model, table))


def test_faster_readings_are_averaged_to_the_models_period(home):
    model = micronilm.ModelFile.load(MODEL)
    fast = pd.DataFrame({"time": home["time"][0] + 15 * np.arange(2 * len(home))})
    fast["mains"] = np.repeat(home["mains"].to_numpy(), 2) + np.tile([-40, 40], len(home))
    assert list(micronilm.run(model, fast)["fridge"][1::2]) == list(micronilm.run(model, home)["fridge"])


def test_slower_readings_are_refused(home):
    with pytest.raises(micronilm.MicronilmError, match="every 300 s .* every 30 s"):
        micronilm.run(micronilm.ModelFile.load(MODEL), home[::10])


def test_evaluate_scores_only_rows_that_it_did_not_teach_on(home):
    scores = micronilm.evaluate(home, method="paper")
    cut = int(len(home) * 0.7)
    expected = micronilm.run(micronilm.compile(home[:cut], method="paper"), home[cut:])
    pd.testing.assert_frame_equal(scores.result, expected)
    assert scores.appliances.loc["fridge", "true_kwh"] == pytest.approx(home["fridge"][cut:].sum() / 120_000)
    assert scores.overall.loc["everything off", "misassigned"] == 0.5


def test_the_papers_three_tests(home):
    noisy, denoised, modelled = (
        micronilm.evaluate(home, method="paper", noise=noise, folds=2) for noise in ("noisy", "denoised", "modelled")
    )
    assert len(noisy.result) == len(home)
    assert denoised.overall.loc["overall", "noisy_share"] == 0 < noisy.overall.loc["overall", "noisy_share"]
    assert denoised.overall.loc["overall", "misassigned"] < noisy.overall.loc["overall", "misassigned"]
    assert list(modelled.appliances.index) == [*noisy.appliances.index, "unmetered"]


def test_evaluate_names_both_accuracies(cli, tmp_path, home):
    home.rename(columns={"kettle": "[red]чайник"}).to_csv(tmp_path / "home.csv", index=False)
    printed = cli("evaluate", tmp_path / "home.csv", "--method", "paper").stdout
    assert all(words in printed for words in ("per-reading", "total-energy", "everything off", "[red]чайник"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compile", "mains.csv", "-o", "new"], "no appliance was recognised"),
        (["compile", "absent.csv", "-o", "new"], "absent.csv"),
        (["compile", "mains.csv", "-o", "new", "--board", "uno"], "esp32"),
        (["run", "mains.csv", "mains.csv", "-o", "kept"], "not a micronilm file"),
        (["run", MODEL, "mains.csv", "-o", "kept"], "is not a result"),
        (["run", MODEL, "kept", "-o", "kept"], "also an input"),
        (["run", MODEL, "mains.csv", "-o", "no/folder.csv"], "folder that exists"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(cli, tmp_path, arguments, message):
    (tmp_path / "mains.csv").write_text("time,mains\n1700000000,100\n1700000030,100\n")
    (tmp_path / "kept").write_text("precious")
    assert message in cli(*arguments, cwd=tmp_path, fails=True).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "mains.csv"]
    assert (tmp_path / "kept").read_text() == "precious"


@pytest.mark.parametrize("arguments", [["--help"], ["inspect", MODEL]])
def test_light_commands_load_no_numerical_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "micronilm", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "typer" in loaded and not loaded & {"numba", "numpy", "pandas", "lightgbm"}
