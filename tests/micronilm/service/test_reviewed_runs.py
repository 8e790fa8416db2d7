"""The runs that the model and the recogniser tell together. The plain home's model takes a wash for the oven."""

import numpy as np
import pytest

from micronilm.models.methods import Origin
from micronilm.service.parts import runs_today
from nilmformats.container import build_container
from rigs import plain_home
from rigs.plain_home import HOUR, WATTS, days, live, minutes, relearn, store, watch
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


def told(service):
    """Each after the minutes into today."""
    service.station.save()
    return [((at_s - TODAY_S) // 60, *event) for at_s, *event in events_in(service.state.path)]


def listed(service):
    return [(run["name"], run["since_s"] - TODAY_S, run["wh"]) for run in runs_today(service.station)]


@pytest.mark.slow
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


@pytest.mark.slow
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


def test_a_restart_does_not_repeat_a_start_that_is_not_yet_confirmed(state, believe):
    believe(0.2)
    for since, until in (0, 13), (18, 45):
        with parts(state) as service:
            service.clock.now_s = TODAY_S + 60 * since
            live(service, ROAST[since:until])
            service.station.stop()
            assert told(service) == [(12, "oven", "started")] and "oven" in service.view.reading()["running"]


def test_a_gap_of_hours_does_not_part_a_run(service):
    watts = minutes(4 * HOUR, oven=(10, 200))
    live(service, watts[:40])
    service.clock.now_s += 2 * 3600
    live(service, watts[160:])
    assert told(service) == [(12, "oven", "started"), (215, "oven", "finished")] and len(listed(service)) == 1


def test_when_the_readings_stop_so_does_running_and_no_finish_is_made_up(service):
    live(service, WASH[:40])
    service.clock.now_s += 2 * 3600
    service.station.take(service.clock.now_s - 2 * 3600, 2 * 3600, None)
    assert not service.view.reading()["running"]
    live(service, minutes(30))
    assert [event[2] for event in told(service)] == ["started"]


@pytest.mark.slow
def test_a_run_of_more_than_a_day_is_whole(service):
    watch(service, minutes(31 * HOUR, oven=(0, 30 * HOUR)))
    assert [(run.since_s, run.wh) for run in service.station.diary.told.runs[1:]] == [(TODAY_S, 30 * WATTS["oven"])]


@pytest.mark.slow
@pytest.mark.parametrize(("pause", "runs"), [(12, 1), (17, 2)])
def test_a_pause_parts_two_washes_or_does_not_and_each_has_both_events(service, pause, runs):
    live(service, np.append(WASH[40 : 70 + pause], WASH[10:90]))
    assert [event[2] for event in told(service)] == ["started", "finished"] * runs and len(listed(service)) == runs


@pytest.mark.slow
def test_a_clock_that_was_days_ahead_silences_nothing(service):
    for shift_s in 3 * 86_400, -3 * 86_400:
        service.clock.now_s += shift_s
        live(service, WASH[:90])
    assert [event[2] for event in told(service)] == ["started", "finished"] * 2


@pytest.mark.slow
def test_a_model_that_lacks_the_appliance_does_not_finish_its_run(service):
    for kinds, watts in (WATTS, WASH[:30]), (["oven"], WASH[30:40]), (WATTS, WASH[40:90]):
        relearn(service, plain_home.model(*kinds))
        live(service, watts)
    assert told(service) == [(15, "washing_machine", "started"), (85, "washing_machine", "finished")]


@pytest.mark.slow
@pytest.mark.parametrize(("merged", "undone"), [(20, 100), (0, 25), (0, 88), (88, 100)])
def test_a_merge_and_its_undo_repeat_nothing(service, merged, undone):
    identity = service.owner.home.having(account="washing_machine").identity
    live(service, WASH[:merged])
    service.owner.name("washing_machine", "oven")
    live(service, WASH[merged:undone])
    service.owner.undo(identity)
    live(service, WASH[undone:110])
    assert [event[2] for event in told(service)] == ["started", "finished"] and told(service)[1][0] == 85
    assert [run[1:] for run in listed(service)] == [(600, WATTS["washing_machine"])]


def test_a_run_that_is_the_models_alone_goes_with_a_merge(state):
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
