"""When an alert is raised and cleared, and when none may be."""

import numpy as np
import pytest

from micronilm.service import jobs
from micronilm.service.jobs.report import write_report
from micronilm.service.parts import alerts_now
from micronilm.service.state import WORK
from rigs import plain_home
from rigs.home_assistant import HomeAssistantCore
from rigs.plain_home import BASE_W, DAY, HOUR, WATTS, days, minutes, relearn, store, watch
from rigs.running import wait_until
from rigs.service import START_S, automations_of_the_manual, events_in, mqtt_section, parts
from tools.service.process import STDIN, Served

TODAY_S = START_S + 9 * 86_400


def standing(service):
    return [alert["alert"] for alert in alerts_now(service.station)]


def told(service):
    """The alerts, each after the hours into today at which it was raised."""
    service.station.save()
    events = events_in(service.state.path)
    return [((at_s - TODAY_S) // 3600, *event) for at_s, *event in events if event[1] not in ("started", "finished")]


@pytest.fixture
def service(plain_state):
    with parts(plain_state, STDIN + '[mqtt]\nhost = "127.0.0.1"') as service:  # which these parts never call
        store(service, days(9))
        yield service


def test_a_fridge_that_stops_is_told_of_once_and_clears_when_it_runs_again(service):
    service.owner.name("fridge", "Garage freezer")
    watch(service, minutes(DAY, fridge=0))
    assert told(service) == [(2, "Garage freezer", "stopped")]
    [alert] = alerts_now(service.station)
    assert alert["id"] == 1 and alert["words"].startswith("Garage freezer seems to have stopped")
    assert service.view.unsent[-1] == ("mains", {"event_type": "stopped", "words": alert["words"]})
    watch(service, minutes(6 * HOUR))
    assert not standing(service) and len(told(service)) == 1
    watch(service, minutes(8 * HOUR, fridge=0))
    assert standing(service) == ["stopped"]


def test_neither_a_model_without_the_fridge_nor_a_restart_nor_time_explains_it_away(plain_state):
    with parts(plain_state) as service:
        store(service, days(9))
        watch(service, minutes(8 * HOUR, fridge=0))
        relearn(service, plain_home.model("oven"))
        watch(service, minutes(2 * HOUR, fridge=0))
        assert standing(service) == ["stopped"] and "fridge" not in service.view.names
        store(service, minutes(10 * DAY, fridge=0))
        service.station.stop()
        now_s = service.clock.now_s
    with parts(plain_state) as service:
        service.clock.now_s = now_s
        watch(service, minutes(2 * HOUR, fridge=0))
        assert standing(service) == ["stopped"] and len(told(service)) == 1
        watch(service, minutes(6 * HOUR))
        assert not standing(service)


def test_a_fridge_that_the_recogniser_has_lost_but_that_still_switches_raises_none(service):
    watts = minutes(8 * HOUR)
    watch(service, watts - watts % 2)  # which no longer says that it is on
    assert not told(service)


@pytest.mark.parametrize(("chance", "seen_minutes", "hours"), [(0.8, 20, [5]), (0.8, HOUR, []), (0.99, 15, [])])
def test_a_fridge_with_none_of_its_steps_has_stopped_unless_it_is_clearly_seen(
    service, believe, chance, seen_minutes, hours
):
    watch(service, minutes(HOUR))
    believe(chance)
    watch(service, BASE_W + (np.arange(10 * HOUR) % HOUR < seen_minutes))  # a watt says that it is on
    assert [event[0] for event in told(service)] == hours and len(standing(service)) == len(hours)


def test_a_new_fridge_of_another_size_clears_the_alert(service):
    watch(service, minutes(8 * HOUR, fridge=0))
    watts = minutes(DAY)
    assert standing(service) == ["stopped"]
    watch(service, watts - 32 * (watts % 2))
    assert not standing(service) and len(told(service)) == 1


def test_its_own_steps_clear_the_alert_of_a_fridge_that_the_recogniser_has_forgotten(service):
    watch(service, minutes(8 * HOUR, fridge=0))
    watts = minutes(13 * HOUR)
    assert standing(service) == ["stopped"]
    watch(service, watts - watts % 2)
    assert not standing(service) and len(told(service)) == 1


def test_rejecting_a_fridge_that_is_gone_clears_its_alert(service):
    watch(service, minutes(8 * HOUR, fridge=0))
    assert standing(service) == ["stopped"]
    service.owner.reject("fridge")
    watch(service, minutes(HOUR, fridge=0))
    assert not standing(service)


def test_a_stopped_fridge_keeps_its_one_alert_through_a_merge_and_its_undo(service):
    watch(service, minutes(8 * HOUR, fridge=0))
    for change in lambda: service.owner.name("fridge", "oven"), lambda: service.owner.undo(1):
        change()
        watch(service, minutes(2 * HOUR, fridge=0))
        assert standing(service) == ["stopped"] and len(told(service)) == 1
    assert alerts_now(service.station)[0]["words"].startswith("Fridge")


def test_a_plug_is_believed_over_the_recogniser(plain_state):
    access = '[home_assistant]\nurl = "http://127.0.0.1:1"\ntoken = "a"\n[plugs]\nfridge = "sensor.plug"'
    with parts(plain_state, STDIN + access) as service:
        store(service, np.append(minutes(9 * DAY, base_w=0), np.zeros(8 * HOUR, int)), "fridge")
        store(service, days(9))
        service.station.notice_plugs()
        watch(service, minutes(8 * HOUR))  # in which a second fridge goes on
        assert standing(service) == ["stopped"]


def test_an_oven_that_is_left_on_is_told_of_until_it_is_off(service):
    watch(service, minutes(10 * HOUR, oven=(0, 10 * HOUR)))
    assert told(service) == [(5, "oven", "left_on")]
    assert alerts_now(service.station)[0]["words"].startswith("Oven has been on since 00:00 on 14 January")
    watch(service, minutes(HOUR))
    assert not standing(service)


def test_so_is_a_load_that_is_not_recognised(service):
    watch(service, minutes(6 * HOUR, base_w=BASE_W + 1200))
    assert told(service) == [(5, "other", "left_on")]
    assert alerts_now(service.station)[0]["words"].startswith("Something has been on since 00:00")


def test_a_base_load_that_stays_up_is_told_of_until_it_falls(service):
    store(service, minutes(94 * HOUR, base_w=BASE_W + 80))
    watch(service, minutes(4 * HOUR, base_w=BASE_W + 80))
    assert told(service) == [(96, "always_on", "base_load")]
    assert "has risen from 96\xa0W to 176\xa0W" in alerts_now(service.station)[0]["words"]
    watch(service, minutes(2 * HOUR))
    assert not standing(service)


def test_a_holiday_raises_none_and_nor_does_coming_home(service):
    away = BASE_W - 64 + WATTS["fridge"] * (np.arange(20 * DAY) % 130 < 20)
    watch(service, away[:DAY])
    store(service, away[DAY:])
    store(service, days(1))
    watch(service, days(1))
    assert not told(service)


@pytest.mark.parametrize("is_read_as_0_w", [False, True])
def test_a_gap_raises_none(service, is_read_as_0_w):
    watch(service, minutes(2 * HOUR, oven=(HOUR, 2 * HOUR)))
    for _ in range(20):
        if is_read_as_0_w:
            watch(service, np.zeros(HOUR, int))
        else:
            service.clock.now_s += 3600
            service.station.watch.advance(service.clock.now_s)
    watch(service, minutes(4 * HOUR, oven=(0, HOUR)))
    assert not told(service)


def test_a_new_model_raises_none(service):
    for kinds in ["oven"], ["fridge"], WATTS:
        relearn(service, plain_home.model(*kinds))
        watch(service, minutes(7 * HOUR))
    assert not told(service)


def test_the_report_lists_past_alerts_by_todays_names(plain_state):
    with parts(plain_state) as service:
        store(service, days(9))
        watch(service, np.append(minutes(6 * HOUR, fridge=0), minutes(6 * HOUR)))
        service.owner.name("fridge", "<i>Larder")
        job = service.learning._job("report")
        (plain_state / "history.sqlite").unlink()  # a short one makes a quicker report
        store(service, minutes(HOUR))
    write_report(jobs.Job.model_validate_json(job.model_dump_json()))
    section = (
        (plain_state / WORK / "report.html").read_text("utf-8").split('id="past-alerts"')[1].split("</section>")[0]
    )
    assert "&lt;i&gt;Larder seems to have stopped" in section and "It cleared on 14&nbsp;Jan" in section


def test_beside_a_board_on_the_broker_only_alerts_are_sent(plain_state):
    with parts(plain_state, '[source]\nboard = "remote"\n[mqtt]\nhost = "127.0.0.1"') as service:
        store(service, days(9))
        watch(service, minutes(6 * HOUR, oven=(0, 6 * HOUR)))
        service.station.save()
        assert [event["event_type"] for _, event in service.view.unsent] == ["left_on"]


@pytest.mark.slow
def test_the_manuals_automation_fires_once_for_an_alert(service, broker):
    watch(service, minutes(8 * HOUR, fridge=0))
    service.station.stop()
    service.state.folder.close()
    folder, words = service.state.path.parent, alerts_now(service.station)[0]["words"]
    served, sensor = Served(folder, STDIN + mqtt_section(broker)), "binary_sensor.home_fridge_stopped"
    with HomeAssistantCore(folder / "home", broker, automations_of_the_manual()) as home:
        for _ in range(2):
            with served:
                wait_until(lambda: home.state(sensor) == "on" and home.ask("persistent_notification/get"))
                assert home.entities()[sensor]["attributes"]["words"] == words
                assert home.state("binary_sensor.home_left_on") == "off"
            wait_until(lambda: home.state(sensor) == "unavailable")
        assert [each["message"] for each in home.ask("persistent_notification/get")] == [words]
    assert not home.warnings()
