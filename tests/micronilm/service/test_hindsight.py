"""The model answers at once, and the recogniser's later answer is what is booked."""

import shutil

import pandas as pd
import pytest

import micronilm
from micronilm.home.file import load_home
from micronilm.models.methods import Origin
from micronilm.service import jobs
from micronilm.service.exporting import export
from micronilm.service.jobs import learn as learning_job
from micronilm.service.jobs.past import past_of
from micronilm.service.sending import Sending
from rigs import plain_home
from rigs.plain_home import HOUR, days, live, minutes, store
from rigs.service import START_S, parts, put

MORNING = minutes(3 * HOUR, washing_machine=(10, 70))
TODAY_S = START_S + 86_400


def booked_wh(service):
    return service.station.metering.ledger.booked_wh()


@pytest.fixture
def state(plain_state):
    with parts(plain_state) as service:
        store(service, days(1))
    return plain_state


def test_the_first_answer_is_shown_and_a_better_one_is_booked_within_the_hour(state):
    with parts(state) as service:
        service.clock.now_s = TODAY_S
        live(service, MORNING[:40])
        assert service.view.reading()["watts"]["oven"] > 1500, "the model's mistake"
        assert not any(booked_wh(service).values())
        service.station.save()
        assert export(state, state.parent / "out.csv") == 0
        live(service, MORNING[40 : 70 + HOUR])
        assert (booked_wh(service)["washing_machine"], booked_wh(service)["oven"]) == (pytest.approx(2002, abs=5), 0)
        service.station.stop()
    export(state, state.parent / "out.csv")
    rows = pd.read_csv(state.parent / "out.csv")
    assert rows["mains"].tolist() == MORNING[: 70 + HOUR].tolist()
    assert rows.index[rows["washing_machine"] > 1000].tolist() == [*range(10, 70)] and not rows["other"].any()


def test_what_a_plug_taught_is_booked_at_once_as_the_model_says(state):
    put(state, "model.nilm", plain_home.model(origin=Origin.PLUG).data)
    with parts(state) as service:
        service.clock.now_s = TODAY_S
        live(service, MORNING[:40])
        assert booked_wh(service)["oven"] > 800 and not booked_wh(service)["washing_machine"]


def test_a_kill_loses_none_of_the_energy_that_waited(state):
    with parts(state) as service:
        service.clock.now_s = TODAY_S
        live(service, MORNING[:40])
        service.station.save()
    with parts(state) as service:
        service.station.save()
        assert service.view.mains_wh == booked_wh(service)["other"] == pytest.approx(MORNING[:40].sum() / 60, abs=1)


@pytest.mark.parametrize(("source", "board"), [("stdin = true", "host"), ('board = "auto"', "esp32")])
def test_only_a_board_holds_the_model_to_its_size(tmp_path, monkeypatch, source, board):
    def compile(table, **options):
        raise micronilm.MicronilmError(options["board"])

    monkeypatch.setattr(learning_job, "compile", compile)
    monkeypatch.setattr(learning_job, "discover", lambda table, **_: micronilm.Discovery(table, None))
    with parts(tmp_path, f"[source]\n{source}") as service:
        store(service, minutes(HOUR))
        service.owner.declare("oven", True)
        shutil.copy(tmp_path / "home.nilm", service.state.work())
        with pytest.raises(micronilm.MicronilmError, match=f"^{board}$"):
            learning_job.learn(service.learning._job("learn"))


def test_a_model_that_is_too_large_is_compiled_again_once_a_board_is_the_source(plain_state):
    put(plain_state, "model.nilm", plain_home.padded(plain_home.model(), 50_000).data)
    for source, must_learn in ("stdin = true", False), ('board = "auto"', True):
        with parts(plain_state, f"[source]\n{source}") as service:
            assert service.view.mode == "model" and service.state.notes.must_learn == must_learn
            assert Sending(None, service.state, service.station).is_offered() != must_learn


@pytest.mark.slow
def test_the_reports_past_is_what_discover_gives(learned_folder):
    state, table = learned_folder / "state", micronilm.simulate_home(3, 10)[["time", "mains"]]
    with parts(state) as service:
        job = jobs.Job(task="report", state=state, timezone="UTC", parts=service.station.routing.identities)
    with past_of(job, load_home(state / "home.nilm")) as (pieces, home):
        past = pd.concat(pieces, ignore_index=True)
    found = micronilm.discover(table, timezone="UTC").table
    for kind in "fridge", "kettle":
        assert (past[str(home.labelled(kind).identity)] - found[kind]).abs().sum() < 0.02 * found[kind].sum()
    assert past.drop(columns=["time", "mains"]).sum(axis=1).tolist() == table["mains"].tolist()
