"""Runs in `serve`: on the page, in the export, across a restart, and in Home Assistant's own core."""

import re

import pytest

from micronilm.errors import MicronilmError
from micronilm.service.exporting import export
from micronilm.service.parts import runs_today
from rigs import laundry
from rigs.home_assistant import HomeAssistantCore
from rigs.laundry import STEP_S, WASH, WASH_S, WASH_WH, mains_of
from rigs.running import wait_until
from rigs.service import MORNING_S, START_S, automations_of_the_manual, events_in, mqtt_section, parts, put, replayed
from tools.service.process import STDIN, Served

LINES = [(STEP_S * row, watts + row % 2) for row, watts in enumerate(mains_of((20, 0), *WASH, (35, 0)))]


@pytest.fixture
def state(tmp_path):
    put(tmp_path / "state", "model.nilm", laundry.model().data)
    return tmp_path / "state"


@pytest.mark.parametrize("minute", [0, 30, 50, 70])
def test_a_replay_tells_of_a_wash_once_wherever_it_is_restarted(state, minute):
    for lines in LINES[: 6 * minute], LINES[6 * minute :]:
        replayed(state, lines)
    (started_s, *started), (finished_s, *finished) = events_in(state)
    assert (started, finished) == (["washer", "started"], ["washer", "finished"])
    assert started_s - MORNING_S == pytest.approx(23 * 60, abs=30)
    assert 80 * 60 <= finished_s - MORNING_S <= 86 * 60


def test_todays_runs_are_listed_as_they_go_and_outlast_a_kill(state):
    with parts(state) as service:
        service.play(2100, 600)
        [run] = runs_today(service.station)
        assert (run["name"], run["until_s"]) == ("washer", None) and run["since_s"] == pytest.approx(START_S, abs=20)
        assert service.station.has_news_to_save() and service.station.save()
    with parts(state) as service:
        service.clock.now_s += 600
        service.owner.name("washer", "=Miele")
        for second in range(1000):
            service.play(100 + second % 2, 1)
        [run] = runs_today(service.station)
        assert (run["name"], run["id"]) == ("=Miele", 1) and run["until_s"] and run["wh"] > 150
        service.station.save()
        service.clock.now_s += 86_400
        assert not runs_today(service.station)
    assert [event[1:] for event in events_in(state)] == [["'=Miele", "started"], ["'=Miele", "finished"]]


def test_a_run_that_is_booked_hours_late_is_listed_and_is_no_news(state):
    with parts(state) as service:
        service.station.diary.now_s = lambda: START_S + 3 * 3600
        service.play(2100, 600)
        for second in range(2000):
            service.play(100 + second % 2, 1)
        assert service.station.save() and len(runs_today(service.station)) == 1
    assert not events_in(state)


def test_events_wait_for_the_broker_across_a_restart_and_go_once(state):
    settings = STDIN + '[mqtt]\nhost = "127.0.0.1"'  # which these parts never call
    replayed(state, LINES, settings)
    with parts(state, settings) as service:
        assert [event["event_type"] for _, event in service.view.unsent] == ["started", "finished"]
        assert service.view.unsent[1][1]["duration_s"] == pytest.approx(WASH_S, abs=20)
        service.view.unsent.clear()
        assert service.station.has_news_to_save() and service.station.save()
    with parts(state, settings) as service:
        assert not service.view.unsent


@pytest.mark.parametrize("name", ["out.csv", "mine.csv", "events.parquet", "state/token", "absent/events.csv"])
def test_a_wrong_place_for_the_events_is_refused_before_anything_is_written(state, name):
    (state.parent / "mine.csv").write_text("my,own\n")
    with pytest.raises(MicronilmError):
        export(state, state.parent / "out.csv", state.parent / name)
    assert sorted(path.name for path in state.parent.iterdir()) == ["mine.csv", "state"]


@pytest.mark.slow
def test_the_manuals_automation_fires_once_for_a_wash_with_a_restart_in_it(tmp_path, broker):
    put(tmp_path / "state", "model.nilm", laundry.model(name="washing_machine").data)
    served, entity = Served(tmp_path, STDIN + mqtt_section(broker)), "event.home_washing_machine_event"
    with HomeAssistantCore(tmp_path / "home", broker, automations_of_the_manual()) as home:
        for lines, event in (LINES[:240], "started"), (LINES[240:], "finished"), ([], "finished"):
            with served:
                wait_until(lambda: home.state(entity) not in (None, "unavailable"))
                served.write(f"{MORNING_S + time_s},{watts}" for time_s, watts in lines)
                wait_until(lambda event=event: home.entities()[entity]["attributes"]["event_type"] == event)
                assert served.finish() == 0
            wait_until(lambda: home.state(entity) == "unavailable")
        [told] = home.ask("persistent_notification/get")
        assert int(re.search(r"The wash is done. It used (\d+) Wh", told["message"])[1]) == pytest.approx(
            WASH_WH, abs=9
        )
    assert not home.warnings()
