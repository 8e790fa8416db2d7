"""The report of `serve` takes the tariffs that `report` takes, and prices from Home Assistant."""

import asyncio
import time
import tomllib
from contextlib import nullcontext
from unittest.mock import AsyncMock, patch

import pytest

from micronilm import MicronilmError
from micronilm.service.config import config_of, load_config
from micronilm.service.history import History
from micronilm.service.jobs import Job
from micronilm.service.jobs.report import write_report
from micronilm.service.jobs.tariffs import check_prices
from micronilm.service.sources.prices import PriceEntities
from micronilm.service.state import HISTORY, REPORT, WORK
from rigs.home_assistant import HomeAssistantCore
from rigs.service import MORNING_S, parts, replayed
from tools.service.process import STDIN, Served

HOUR_S = 3600
ACCESS = '[home_assistant]\nurl = "http://127.0.0.1:1"\ntoken = "a"\n'
ENTITY = 'price_entity = "sensor.price"\n'


@pytest.fixture
def folder(tmp_path):
    """From 8 in the morning, an hour each of 1, 2, 3 and 4 kW."""
    replayed(tmp_path / "state", [(at_s, 1000 * (1 + at_s // HOUR_S)) for at_s in range(0, 4 * HOUR_S + 1, 600)])
    (tmp_path / "state" / WORK).mkdir()
    return tmp_path


def job_for(folder, terms, prices=()):
    """As it reaches its process. Each price is (hours from 8 in the morning, amount, unit)."""
    history = History(folder / "state" / HISTORY)
    for hours, *price in prices:
        history.add_price("sensor.price", round(MORNING_S + hours * HOUR_S), *price)
    history.save()
    (folder / "serve.toml").write_text(f"{STDIN}{ACCESS}[report]\n{terms}", "utf-8")
    config = load_config(folder / "serve.toml")
    job = Job(task="report", state=folder / "state", timezone="UTC", prices=config.report)
    return Job.model_validate_json(job.model_copy(update={"folder": config.folder}).model_dump_json())


def reported(folder, terms, prices=()):
    problem = write_report(job_for(folder, terms, prices)).words
    return (folder / "state" / WORK / REPORT).read_text("utf-8"), problem


def test_a_list_beside_the_settings_a_season_and_another_tariff(folder):
    rows = "".join(f"2026-01-05T{hour:02}:00Z,{100 * (hour - 7)}\n" for hour in range(8, 12))
    (folder / "spot.csv").write_text(f"time,price (EUR/MWh)\n{rows}")
    (folder / "fixed.toml").write_text('name = "Steady Eddie"\nprice = "41.7c"')
    terms = 'prices = "spot.csv"\nvat = 25\nrates = ["jan 11:00-12:00=7c"]\nstanding_charge = "60c"\n'
    page, problem = reported(folder, terms + 'tariffs = ["fixed.toml"]')
    assert f"€{1.25 * (0.1 + 2 * 0.2 + 3 * 0.3) + 4 * 0.07 + 0.6 / 6:.2f}" in page and not problem
    assert "Steady Eddie" in page and "€4.17" in page


def test_an_entitys_prices_keep_the_units_that_they_had_and_outlast_a_restart(folder):
    prices = [(-30, 0.11, "EUR/kWh"), (1.001, -50, "EUR/MWh"), (1.5, None, ""), (1.51, -50, "EUR/MWh")]
    page, problem = reported(folder, ENTITY + 'currency = "€"', [*prices, (2, 37, "c/kWh")])
    assert f"€{0.11 - 2 * 0.05 + 7 * 0.37:.2f}" in page and "has no price" not in page and not problem


def test_a_hole_in_an_entitys_prices_is_named(folder):
    page, _ = reported(folder, ENTITY + "price = 0.53", [(0, 0.11, "EUR/kWh"), (1, None, ""), (3, 0.2, "EUR/kWh")])
    assert f"€{0.11 + 5 * 0.53 + 4 * 0.2:.2f}" in page and "sensor.price</bdi> has no price for 2" in page


@pytest.mark.parametrize(
    ("terms", "prices", "said"),
    [
        ('prices = "gone.csv"', [], "gone.csv (No such file"),
        (ENTITY, [(0, None, "")], "sensor.price has given no price yet"),
        (ENTITY, [(24, 0.3, "EUR/kWh")], "has no price for the readings"),
    ],
)
def test_prices_that_go_wrong_leave_a_report_without_costs(folder, terms, prices, said):
    page, problem = reported(folder, terms, prices)
    assert "10.0\xa0kWh" in page and said in problem


def test_a_refusal_names_the_setting_and_not_the_flag(folder):
    check_prices(job_for(folder, ENTITY + "vat = 25"))
    with pytest.raises(MicronilmError, match="with price_unit cents"):
        check_prices(job_for(folder, ENTITY, [(0, 28.5, "")]))


@pytest.mark.parametrize("terms", ["price = inf", "price = 0.3\nstanding_charge = nan"])
def test_an_amount_that_is_no_number_is_refused_with_the_settings(terms):
    with pytest.raises(MicronilmError, match="cannot be (inf|nan)"):
        config_of(tomllib.loads(f"{STDIN}[report]\n{terms}"))


def test_a_tariff_that_has_passed_stops_no_later_start(tmp_path):
    for name, checks in ("a.csv", 1), ("a.csv", 0), ("b.csv", 1):
        with parts(tmp_path, f'{STDIN}[report]\nprices = "{name}"') as service:
            with patch("micronilm.service.jobs.do", AsyncMock()) as do:
                asyncio.run(service.learning.check_prices())
            assert do.call_count == checks and service.station.save()


class PriceSensor:
    """A connection to a Home Assistant whose recorder has these (unix time, price). The last is its state."""

    def __init__(self, unit, *recorded):
        self.rows = [{"lu": at_s, "s": str(price), "a": {"unit_of_measurement": unit}} for at_s, price in recorded]
        self.ask, self.unheard = AsyncMock(), [{"sensor.price": self.rows[-1] | {"lc": recorded[-1][0]}}]

    async def recorded(self, _entity, first_s, end_s, with_start):
        return [row for row in self.rows if first_s <= row["lu"] < end_s]

    async def changes(self):
        return self.unheard.pop() if self.unheard else await asyncio.Future()


def follow(folder, terms, sensor, *times_s):
    """From the first time to the last, when the power is cut."""

    async def pass_the_time(service):
        service.clock.now_s = times_s[0]
        with patch("micronilm.service.sources.prices.connected", lambda *_: nullcontext(sensor)):
            link = PriceEntities(service.config.home_assistant, service.config, service.feed, service.state.notes)
        following = asyncio.create_task(link.keep_up())
        for service.clock.now_s in times_s:
            for _ in range(5):
                await asyncio.sleep(0)
        assert service.station.save()
        return following.done() and str(following.exception())

    always_noting = patch("micronilm.service.sources.prices._NOTED_EVERY_S", 0)
    with always_noting, parts(folder / "state", f"{STDIN}{ACCESS}[report]\n{terms}") as service:
        return asyncio.run(pass_the_time(service))


def test_the_recorders_prices_outlast_a_start_that_was_refused_for_their_unit(folder):
    recorded, now_s = [(MORNING_S, 0.11), (MORNING_S + 2 * HOUR_S, 0.23)], MORNING_S + 5 * HOUR_S
    assert "price_unit" in follow(folder, ENTITY, PriceSensor("€", *recorded), now_s)
    assert "has given no price" in reported(folder, ENTITY)[1]
    assert not follow(folder, terms := ENTITY + 'price_unit = "kWh"', PriceSensor("€", *recorded), now_s + 60)
    assert f"€{3 * 0.11 + 7 * 0.23:.2f}" in reported(folder, terms)[0]


def test_a_power_cut_loses_no_price_that_has_stood_for_longer_than_the_recorder_remembers(folder):
    set_s, cut_s = MORNING_S - 90 * 24 * HOUR_S, MORNING_S + 5 * HOUR_S
    follow(folder, ENTITY, PriceSensor("EUR/kWh", (set_s, 0.31)), set_s + 60, cut_s)
    follow(folder, ENTITY, PriceSensor("EUR/kWh", (cut_s + HOUR_S, 0.31)), cut_s + HOUR_S + 60)
    page, problem = reported(folder, ENTITY)
    assert "€3.10" in page and not problem


@pytest.mark.slow
def test_prices_come_from_home_assistants_recorder_and_as_they_change(tmp_path):
    def settings(entity):
        access = f'[home_assistant]\nurl = "{home.url}"\ntoken = "{home.token}"\n'
        report = f'[report]\nprice_entity = "{entity}"\nexport_price_entity = "input_number.feed_in"\n'
        return f'[source]\nentity = "sensor.grid"\n{access}{report}currency = "€"'

    def set_price(cents):
        home.record("sensor.price", [(time.time(), cents)], unit_of_measurement="c/kWh")
        time.sleep(2.5)  # prices are stored by the second

    first_s = (int(time.time()) // HOUR_S - 5) * HOUR_S
    with HomeAssistantCore(tmp_path / "home") as home:
        watts = [(first_s + 60 * at, [1000, 2000, -3000][at // 60] + at % 2) for at in range(180)]
        home.record("sensor.grid", [*watts, (first_s + 3 * HOUR_S, 0)], unit_of_measurement="W")
        home.record("sensor.price", [(first_s - HOUR_S, 0.31)], unit_of_measurement="EUR/kWh")
        home.record("sensor.price", [(first_s + HOUR_S + 2, 148)], unit_of_measurement="c/kWh")
        home.record("input_number.feed_in", [(first_s, 0.07)])
        with Served(tmp_path, settings("sensor.grid")) as served:
            assert served.process.wait(120) == 1
        assert served.log.count("\n") == 1 and "sensor.grid is in W" in served.log

        served.configure(settings("sensor.price"))
        with served:
            served.until(lambda now: now["report"])
            assert f"€{0.31 + 2 * 1.48 - 3 * 0.07:.2f}" in served.ask("/report")[1]
            set_price(20)
        set_price(30)
        set_price(40)
        with served:
            served.until(lambda _: "The page is at" in served.log)
    prices = [price for _, price, _ in History(served.state / HISTORY).prices("sensor.price")]
    assert [*dict.fromkeys(filter(None, prices))] == [0.31, 148, 20, 30, 40] and prices[-1] is None
