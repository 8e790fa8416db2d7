"""The page in real Chromium, on a phone's screen and by touch."""

import asyncio
import re
import signal

import pytest
from aiohttp.test_utils import TestServer
from playwright.sync_api import expect

from micronilm.home.file import load_home
from micronilm.service.web.guard import Guard
from micronilm.service.web.server import Page
from micronilm.service.web.site import application
from micronilm.wording import label
from rigs import laundry
from rigs.phone import WIDTH, phone
from rigs.service import parts, put
from tools.service.process import STDIN, Served

pytestmark = pytest.mark.slow

ODD = '<img src=x> "冷蔵庫"'


def row(tab, name):
    return tab.locator("#parts button, #idle button").filter(has=tab.get_by_text(name, exact=True))


def answer(tab, name, button="Save"):
    tab.get_by_label("Name", exact=True).fill(name)
    tab.get_by_role("button", name=button).tap()


async def serve(service, visit):
    page = Page(service.config, service.state, service.feed, service.learning, None)
    async with TestServer(application(page.routes(), Guard("right"))) as server:
        await asyncio.to_thread(visit, str(server.make_url("/")))


def test_the_owner_names_merges_rejects_ticks_and_marks(learned_folder):
    with Served(learned_folder, f"{STDIN}[report]\nprice = 0.3\ncurrency = '€'") as served:
        served.write([2500])
        metered = [name for name, part in served.until()["parts"].items() if part["editable"] and part["wh"] == 0]
        first, second, third = map(label, metered[:3])
        with phone(served.link) as tab:
            report = tab.frame_locator("#report")
            expect(tab.locator("#mains")).to_have_text("2.5\xa0kW")
            report.locator("body.drawn").wait_for()
            assert tab.url == served.url, "the token has left the address"
            assert tab.evaluate("document.documentElement.scrollWidth") <= WIDTH
            assert row(tab, first).bounding_box()["height"] >= 44

            expect(row(tab, first).locator(".guessed")).to_contain_text("% guess")
            for shown in "Where to start", "Compare two periods", "% guess", "measured", "estimated":
                expect(report.get_by_text(shown).first).to_be_visible()

            report.get_by_role("button", name="Name or remove").first.tap()
            tab.get_by_role("button", name="Cancel").tap()
            row(tab, first).tap()
            answer(tab, "mains")
            expect(tab.locator("dialog .note")).to_contain_text("choose another name")
            answer(tab, ODD)
            expect(row(tab, ODD).locator(".guessed")).to_be_hidden()
            row(tab, second).tap()
            answer(tab, ODD)
            expect(row(tab, second)).to_have_count(0)
            row(tab, third).tap()
            tab.get_by_role("button", name="We have no such thing").tap()
            expect(row(tab, third)).to_have_count(0)
            tab.locator("#put-away p", has_text=f"{third} was removed").get_by_role("button", name="Undo").tap()
            expect(row(tab, third)).to_have_count(1)
            assert tab.evaluate("document.documentElement.scrollWidth") <= WIDTH

            tab.get_by_text("What the home has").tap()
            tab.get_by_label("car charger").select_option("No")
            expect(report.locator("#mark")).to_be_disabled()  # a whole day is no run
            report.get_by_role("button", name="Earlier").first.tap()
            report.get_by_role("button", name="3 hours").first.tap()
            report.get_by_role("button", name="Say what ran").tap()
            tab.get_by_label("Until").fill("11:15")
            answer(tab, "oven")
            expect(tab.locator("#saved")).to_contain_text("Saved: oven from 10:30 to 11:15")
            home = load_home(served.state / "home.nilm")
            assert "car_charger" in home.lacks
            assert [(home[mark.appliance].kind, mark.until_s - mark.since_s) for mark in home.marks] == [
                ("oven", 45 * 60)
            ]

            expect(report.locator(".card h3", has_text=ODD).first).to_be_visible()  # after a compile, by itself
            expect(report.locator("body")).to_contain_text("€")
            assert not tab.locator("img").count() and not report.locator("img").count()


def test_the_token_is_asked_for_once(tmp_path):
    def visit(url):
        with phone(url) as tab:
            tab.get_by_label("Token").fill("wrong")
            tab.get_by_role("button", name="Open").tap()
            expect(tab.get_by_role("alert")).to_have_text("That is not the token.")
            tab.get_by_label("Token").fill("right")
            tab.get_by_role("button", name="Open").tap()
            expect(tab.locator("#mains")).to_have_text("300\xa0W")
            tab.goto(url)
            expect(tab.locator("#mains")).to_have_text("300\xa0W")

    with parts(tmp_path) as service:
        service.play(300, 5)
        asyncio.run(serve(service, visit))


def test_an_old_reading_is_dimmed_and_a_dead_meters_parts_are_unknown(tmp_path):
    def visit(url):
        with phone(url + "login#right") as tab:
            expect(tab.locator("#reading")).to_have_text("measured 2.2\xa0kW", use_inner_text=True, ignore_case=True)
            expect(tab.locator("#reading")).to_have_css("opacity", "1")
            wait(13 * 60)
            expect(tab.locator("#age")).to_have_text("Last reading 13 minutes ago")
            expect(tab.locator("#reading")).to_have_css("opacity", "0.35")
            expect(tab.locator("#reading")).to_have_text("2.2\xa0kW", use_inner_text=True)
            wait(3 * 3600)
            expect(tab.locator("#mains")).to_have_text("No reading")
            expect(tab.locator("#parts b")).to_have_text(["unknown", "unknown"])

    def wait(seconds):
        service.clock.now_s += seconds
        service.feed.advance()

    with parts(tmp_path) as service:
        service.play(2200, 5)
        asyncio.run(serve(service, visit))


def test_an_alert_and_what_runs_come_first_and_a_run_can_be_corrected(tmp_path):
    def with_an_alert(route):
        route.fulfill(json=route.fetch().json() | {"alerts": [{"words": ODD}]})

    def visit(url):
        with phone(url + "login#right") as tab:
            expect(tab.locator("#parts bdi")).to_have_text(["Washing machine", "Always on", "Everything else"])
            expect(tab.locator("#runs span")).to_have_text(["running", re.compile(r"15.min")])
            tab.locator("#runs button").last.tap()
            expect(tab.locator("dialog h2")).to_have_text("Was this Washing machine?")
            answer(tab, "Kiln")
            expect(tab.locator("#saved")).to_contain_text("Saved: Kiln from 00:0")
            expect(tab.locator("#runs bdi")).to_have_text(["Washing machine", "Kiln"])
            tab.route("**/now", with_an_alert)
            expect(tab.locator("#alerts")).to_have_text(ODD)
            tab.unroute_all(behavior="wait")
            assert tab.locator("#alerts").bounding_box()["y"] < tab.locator("#parts").bounding_box()["y"] < 400

    put(tmp_path, "model.nilm", laundry.model(name="washing_machine").data)
    with parts(tmp_path) as service:
        for watts, minutes in (100, 5), (2100, 15), (100, 30), (2100, 6):
            for second in range(60 * minutes):
                service.play(watts + second % 2, 1)
        service.station.save()
        asyncio.run(serve(service, visit))
        assert [service.owner.home[mark.appliance].name for mark in service.owner.home.marks] == ["Kiln"]


def test_the_page_notices_a_service_that_hangs_and_outlives_an_outage(learned_folder):
    with Served(learned_folder) as served:
        served.write([2500])
        served.until(lambda now: now["mains"])
        with phone(served.link, "ERR_CONNECTION") as tab:
            drawn = tab.frame_locator("#report").locator("body.drawn")
            drawn.wait_for()
            served.process.send_signal(signal.SIGSTOP)
            try:
                expect(tab.locator("#problem")).to_have_text("The service does not answer.", timeout=30_000)
                expect(tab.locator("#reading")).to_have_css("opacity", "0.35")
            finally:
                served.process.send_signal(signal.SIGCONT)
            (served.state / "report.html").touch()
            expect(refresh := tab.get_by_role("button", name="Bring the report up to date")).to_be_visible()
            served.__exit__()
            refresh.tap()
            expect(tab.locator("#problem")).to_have_text("The service does not answer.")
            served.__enter__().write([300])
            expect(tab.locator("#mains")).to_have_text("300\xa0W", timeout=60_000)
            refresh.tap()
            expect(refresh).to_be_hidden()
            drawn.wait_for()
