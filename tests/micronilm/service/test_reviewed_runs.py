"""The runs that the model and the recogniser tell together. The plain home's model takes a wash for the oven."""

import numpy as np
import pytest
from scipy.special import logit

from micronilm.models.methods import Origin
from micronilm.service.hindsight import looking
from micronilm.service.parts import runs_today
from nilmformats.container import build_container
from rigs import plain_home
from rigs.plain_home import HOUR, WATTS, days, live, minutes, store
from rigs.service import START_S, events_in, parts, put

TODAY_S = START_S + 86_400
WASH = minutes(2 * HOUR, washing_machine=(10, 70))
ROAST = minutes(2 * HOUR, oven=(10, 70))


@pytest.fixture
def state(plain_state):
    with parts(plain_state) as service:
        store(service, days(1))
    return plain_state


@pytest.fixture
def service(state):
    with parts(state) as service:
        service.clock.now_s = TODAY_S
        yield service


@pytest.fixture
def believe(monkeypatch):
    """Sets the recogniser's chance for what it sees."""

    def set_to(chance):
        def one_look(*arguments):
            found = plain_home.one_look(*arguments)
            log_odds = np.where(found.log_odds > 0, logit(chance), -9).astype(np.float32)
            return found._replace(log_odds=log_odds, kinds_w=found.kinds_w * chance)

        monkeypatch.setattr(looking, "one_look", one_look)

    return set_to


def told(service):
    """Each after the minutes into today."""
    service.station.save()
    return [((at_s - TODAY_S) // 60, *event) for at_s, *event in events_in(service.state.path)]


def listed(service):
    return [(run["name"], run["since_s"] - TODAY_S, run["wh"]) for run in runs_today(service.station)]


@pytest.mark.parametrize(("minute", "is_killed"), [(12, False), (40, False), (40, True), (75, True), (100, True)])
def test_a_wash_that_the_model_mistakes_is_told_rightly_and_once_wherever_it_is_restarted(state, minute, is_killed):
    for since, until in (0, minute), (minute, len(WASH)):
        with parts(state) as service:
            service.clock.now_s = TODAY_S + 60 * since
            live(service, WASH[since:until])
            service.station.save() if is_killed else service.station.stop()
            events, runs = told(service), listed(service)
    assert events == [(pytest.approx(14, abs=1), "washing_machine", "started"), (85, "washing_machine", "finished")]
    assert runs == [("washing_machine", 600, WATTS["washing_machine"])]


def test_running_follows_the_verdict_and_not_the_model(service):
    live(service, WASH[:40])
    assert service.view.reading()["watts"]["oven"] > 1500
    assert [name for name in service.view.reading()["running"] if name != "fridge"] == ["washing_machine"]


def test_the_models_start_needs_only_to_be_plausible(service, believe):
    believe(0.2)
    live(service, ROAST[:40])
    assert told(service) == [(12, "oven", "started")]
    believe(0.99)
    live(service, ROAST[40:])
    assert told(service)[1:] == [(85, "oven", "finished")]


@pytest.mark.parametrize("chance", [0.2, 0.5])
def test_a_run_that_is_never_confirmed_is_withdrawn(service, believe, chance):
    believe(chance)
    live(service, ROAST)
    assert told(service) == [(12, "oven", "started")]
    assert not listed(service) and "oven" not in service.view.reading()["running"]


def test_a_wash_that_is_recognised_late_still_tells_of_its_finish(service, believe):
    believe(0.01)
    live(service, WASH[:55])
    believe(0.99)
    live(service, WASH[55:])
    assert told(service) == [(85, "washing_machine", "finished")]


def test_a_run_that_was_missed_is_listed_and_is_no_news(service):
    store(service, WASH)
    live(service, minutes(30))
    assert not told(service) and listed(service) == [("washing_machine", 600, WATTS["washing_machine"])]


def test_half_an_hour_with_the_service_down_does_not_part_a_wash(service):
    live(service, WASH[:25])
    service.clock.now_s += 30 * 60
    live(service, WASH[55:])
    assert [event[2] for event in told(service)] == ["started", "finished"] and len(listed(service)) == 1


def test_two_washes_are_two_runs(service):
    live(service, np.append(WASH[:90], WASH))
    assert [event[2] for event in told(service)] == ["started", "finished"] * 2 and len(listed(service)) == 2


def test_a_merge_in_mid_run_repeats_nothing(service):
    live(service, WASH[:20])
    service.owner.name("washing_machine", "oven")
    live(service, WASH[20:])
    assert [event[1:] for event in told(service)] == [("oven", "started"), ("oven", "finished")]
    assert told(service)[1][0] == 85 and listed(service) == [("oven", 600, WATTS["washing_machine"])]


def test_nor_does_one_of_a_run_that_is_the_models_alone(state):
    sections = plain_home.model(origin=Origin.PLUG).sections
    put(state, "model.nilm", build_container({**sections, b"RUNS": np.tile(np.uint16([500, 100, 300, 1]), 3)}))
    with parts(state) as service:
        service.clock.now_s = TODAY_S
        live(service, ROAST[:20])
        service.owner.name("oven", "washing_machine")
        live(service, ROAST[20:80])
        assert told(service) == [(13, "washing_machine", "started"), (76, "washing_machine", "finished")]
        assert listed(service) == [
            ("washing_machine", pytest.approx(600, abs=10), pytest.approx(WATTS["oven"], abs=10))
        ]


def test_a_rejection_in_mid_run_gives_no_finish(service):
    live(service, WASH[:20])
    service.owner.reject("washing_machine")
    live(service, WASH[20:])
    assert [event[2] for event in told(service)] == ["started"]
