"""The day so far and the hourly tally: each joins the report's account of the past to what was booked since."""

import asyncio
import json

import pytest
from aiohttp.test_utils import TestClient, TestServer

from micronilm.discovery.labels import blank_learner
from micronilm.home.appliances import Appliance, Home
from micronilm.service import jobs
from micronilm.service.dashboard.devices import Theirs
from micronilm.service.jobs.report import write_report
from micronilm.service.jobs.tables import pieces_of
from micronilm.service.journal import Journal
from micronilm.service.state import JOURNAL, REPORT, TALLY
from micronilm.service.tally import Tally, hours_of, read_tally
from micronilm.service.today import Reported, runs_of
from micronilm.service.web.guard import Guard
from micronilm.service.web.server import Page
from micronilm.service.web.site import application
from rigs import laundry
from rigs.running import home_with_finds
from rigs.service import START_S, parts, put
from tools.service.process import STDIN

FIRST_HOUR = START_S // 3600


def asked(service, path="/now", body=None):
    async def ask():
        page = Page(service.config, service.state, service.feed, service.learning, None)
        async with TestClient(TestServer(application(page.routes(), Guard("a")))) as client:
            answer = await client.request(
                "POST" if body else "GET", path, json=body, headers={"Authorization": "Bearer a"}
            )
            return json.loads(await answer.text()) if answer.ok else await answer.text()

    return asyncio.run(ask())


def play(service, *stages):
    for watts, minutes in stages:
        for second in range(60 * minutes):
            service.play(watts + second % 2, 1)
    service.station.save()


def report(service, monkeypatch):
    async def here(job):
        return write_report(job)

    monkeypatch.setattr(jobs, "do", here)
    service.learning.keeps_a_tally = True
    asyncio.run(service.learning._report())


def recognised(*kinds):
    appliances = [Appliance(number, kind, 95, kind=kind, account=kind) for number, kind in enumerate(kinds, 1)]
    return Home(blank_learner(), appliances)


def test_a_report_in_the_middle_of_the_day_counts_nothing_twice(tmp_path, monkeypatch):
    put(tmp_path, "model.nilm", laundry.model().data)
    with parts(tmp_path, STDIN + "[report]\nprice = 0.5\ncurrency = '€'") as service:
        play(service, (100, 5), (2100, 15), (100, 30))
        report(service, monkeypatch)
        play(service, (2100, 15), (100, 55))
        today = asked(service)["today"]
        assert (today["wh"], today["parts_wh"]["1"]) == pytest.approx((1200, 1000), rel=0.02)
        assert (today["cost"], today["read_s"]) == ("€0.29", pytest.approx(7200, abs=20))
        hours = hours_of(read_tally(tmp_path), Journal(tmp_path / JOURNAL), service.owner.home)
        assert hours["1"] == pytest.approx({FIRST_HOUR: 833, FIRST_HOUR + 1: 167}, abs=15)

        service.clock.now_s += 86_400
        assert [asked(service)["today"][key] for key in ("wh", "cost")] == [0, None]


def test_before_there_is_a_model_the_report_agrees_with_the_list(tmp_path, monkeypatch):
    put(tmp_path, "finds.nilm", home_with_finds())
    with parts(tmp_path) as service:
        service.owner.name(service.owner.home[1].label, "Urn")
        play(service, (150, 10), (2150, 2), (150, 15), (2150, 2), (150, 15))
        listed_wh = next(part["wh"] for part in asked(service)["parts"] if part["name"] == "Urn")
        report(service, monkeypatch)
        assert service.learning.reported.wh["1"] == pytest.approx(listed_wh, abs=3) and listed_wh > 60
        assert "Urn" in (tmp_path / REPORT).read_text()


def test_readings_that_are_saved_while_the_report_is_made_do_not_spoil_it(tmp_path, monkeypatch):
    def and_then_more(job, hours, plugs):
        pieces = [*pieces_of(job, hours, plugs)]
        play(service, (100, 1))
        return iter(pieces)

    put(tmp_path, "model.nilm", laundry.model().data)
    with parts(tmp_path) as service:
        play(service, (100, 5), (2100, 15))
        monkeypatch.setattr("micronilm.service.jobs.past.pieces_of", and_then_more)
        report(service, monkeypatch)
        assert service.learning.reported.wh["1"] == pytest.approx(500, rel=0.05)


def test_a_changed_home_is_told_in_the_owners_words(tmp_path):
    put(tmp_path, "model.nilm", laundry.model(name="washing_machine").data)
    with parts(tmp_path) as service:
        service.station.routing.engine.problem = "washing_machine has not matched the model for 2 days"
        play(service, (100, 1))
        assert asked(service)["problem"].startswith("Washing machine has not")


def test_the_future_cannot_be_marked(tmp_path):
    with parts(tmp_path) as service:
        play(service, (100, 5))
        mark = {"name": "Oven", "since_s": START_S}
        assert "has not come yet" in asked(service, "/mark", mark | {"until_s": START_S + 86_400})
        assert asked(service, "/mark", mark | {"until_s": START_S + 300}) == {}


def test_a_run_shows_as_what_its_owner_said():
    home, reported = recognised("kettle"), Reported(runs=[(1, 1000, 1200, 100), (1, 5000, 5200, 100)])
    home.mark("Iron", 1010, 1190)
    assert [run["name"] for run in runs_of([], reported, 0, home, [1])] == ["kettle", "Iron"]


def test_the_reports_runs_are_listed_beside_those_that_were_followed_and_none_twice():
    followed = [{"id": 1, "name": "oven", "since_s": 1000, "until_s": 2000, "wh": 500}]
    reported = Reported(runs=[(1, 1060, 2060, 500), (2, 1500, 1700, 100), (3, 3000, 3100, 5)])
    runs = runs_of(followed, reported, 0, recognised("oven", "kettle", "shower"), [1, 2])
    assert [(run["id"], run["since_s"]) for run in runs] == [(2, 1500), (1, 1000)]


def test_a_word_reaches_the_past_at_once_and_loses_no_energy(tmp_path):
    def totals():
        hours = hours_of(tally, Journal(tmp_path / JOURNAL), home)
        return {key: sum(its.values()) for key, its in hours.items()}

    home, wh = recognised("kettle", "oven"), {"1": [1], "2": [2], "oven": [4], "heat_pump": [8], "other": [16]}
    tally = Tally(hours=[5], wh=wh)
    assert totals() == {"1": 1, "2": 6, "heat_pump": 8, "other": 16}
    home.name(2, "kettle")
    home.declare(lacks=["heat_pump"])
    assert totals() == {"1": 7, "other": 24}
    home.undo(2)
    home.forget(1)
    assert totals() == {"2": 6, "other": 25}


@pytest.mark.parametrize("text", ["", '{"version": 2}', '{"hours": [1], "wh": {"1": []}}'])
def test_a_damaged_or_newer_tally_is_made_again(tmp_path, text):
    (tmp_path / TALLY).write_text(text)
    assert read_tally(tmp_path) is None


@pytest.mark.parametrize(
    ("devices", "left_out"),
    [
        ([], set()),
        ([{"stat_consumption": "sensor.ours"}], {"1", "other"}),
        ([{"stat_consumption": "sensor.socket_kwh"}], {"2", "other"}),
        ([{"stat_consumption": "sensor.kitchen_fridge_energy"}], {"1", "other"}),
        ([{"stat_consumption": "sensor.a", "name": "Router"}], {"always_on", "other"}),
    ],
)
def test_what_the_owners_devices_may_count_is_left_out_of_the_dashboard(devices, left_out):
    home = recognised("fridge", "dishwasher")
    home[2].plug = "dishes"
    registry = [{"entity_id": f"sensor.socket_{unit}", "device_id": "socket"} for unit in ("w", "kwh")]
    registry += [{"entity_id": "sensor.ours", "unique_id": "home-fridge-energy"}]
    hours = dict.fromkeys(["1", "2", "always_on", "other"], {})
    assert Theirs(devices, registry, {}, {}).left_out(hours, home, {"dishes": "sensor.socket_w"}, "home") == left_out


@pytest.mark.parametrize(
    ("device_wh", "is_counted"),
    [
        (lambda hour: 900 * (hour % 24 == 20) + 1, True),
        (lambda hour: 900 * (hour % 24 == 20) + 100 * (hour % 5), True),  # its circuit
        (lambda hour: 90 * (hour % 24 == 20), False),  # a lamp that is on with it
        (lambda hour: 1000 + 100 * (hour % 5), False),  # large enough to hold it, and no larger when it runs
        (lambda hour: 0, False),
    ],
)
def test_so_is_what_a_device_of_another_name_rises_with(device_wh, is_counted):
    hours = {"1": {hour: 1000.0 for hour in range(20, 480, 24)}}
    theirs = {"sensor.socket_3": {hour: device_wh(hour) for hour in range(240, 480)}}
    devices = Theirs([{"stat_consumption": "sensor.socket_3"}], [], {}, theirs)
    assert ("1" in devices.left_out(hours, recognised("dishwasher"), {}, "home")) == is_counted
