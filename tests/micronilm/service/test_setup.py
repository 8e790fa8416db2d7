"""The set-up page, in real Chromium, with a real broker and Home Assistant's own core."""

import json
import time
import tomllib
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from rigs.broker import PASSWORD, USER, HomeAssistant
from rigs.home_assistant import HomeAssistantCore
from rigs.phone import WIDTH, phone
from tools.service.process import Served

RESTARTS = "status of 40|ERR_CONNECTION|ERR_EMPTY"


@contextmanager
def late_values(tab):
    """The live values that are asked for in the block come after it, while the page waits for the service."""
    values, statuses = [], []
    tab.route("**/setup/values", lambda route: values.append(route))
    tab.route("**/setup/status", lambda route: statuses.append(route))
    yield
    values[0].fulfill(json={"states": {"sensor.a_plug": "61"}, "heard": []})
    expect(tab.locator(".sensor").first).to_contain_text("61\xa0W")
    tab.unroute_all()


def test_nobody_without_the_token_can_use_it(tmp_path):
    with Served(tmp_path, None) as served:
        served.wait_for_the_link()
        posts = [f"/setup/{name}" for name in ("home-assistant", "proposal", "broker", "values", "approve")]
        assert {served.ask(path, {}, Authorization="")[0] for path in posts} == {401}
        assert [served.ask(path, Authorization="")[0] for path in ("/setup", "/setup/status")] == [303, 401]
        assert served.ask("/setup/approve", {}, **{"Sec-Fetch-Site": "cross-site"})[0] == 403
        assert served.ask("/setup/approve", {}) == (400, "choose the sensor that measures the whole home")
        assert served.ask("/setup/approve", {"roles": {"grid": ["sensor.a"]}})[0] == 400, "with no Home Assistant"
        assert not (served.state / "serve.toml").exists()
    assert served.process.returncode == 0


@pytest.mark.slow
def test_a_meter_is_chosen_from_a_topics_real_message(tmp_path, broker):
    message = json.dumps({"ENERGY": {"Voltage": 231, "Power": 1450}, "<img src=x>": 1})
    with Served(tmp_path, None) as served, HomeAssistant(broker.port) as meter:
        with phone(served.wait_for_the_link(), RESTARTS) as tab:
            meter.publish("tele/meter/SENSOR", message, retain=True)
            tab.get_by_text("MQTT broker").tap()
            for label, text in {"Broker": "127.0.0.1", "Port": broker.port, "User": USER, "Password": "no"}.items():
                tab.get_by_label(label, exact=True).fill(str(text))
            tab.get_by_role("button", name="Listen").tap()
            expect(tab.get_by_role("alert")).to_contain_text("check the user and the password")
            tab.get_by_label("Password").fill(PASSWORD)
            tab.get_by_role("button", name="Listen").tap()
            expect(likeliest := tab.locator("#heard label").first).to_have_text("tele/meter/SENSOR ENERGY.Power1450")
            likeliest.tap()
            tab.get_by_label("The price of a kWh").fill("0.3 each")
            tab.get_by_role("button", name="Start").tap()
            expect(tab.get_by_role("alert")).to_contain_text("is not the price of one kWh")
            assert not tab.locator("img").count() and tab.evaluate("document.documentElement.scrollWidth") <= WIDTH
            tab.get_by_label("The price of a kWh").fill("0.3")
            tab.get_by_role("button", name="Start").tap()
            tab.wait_for_url(served.url)
            served.until(lambda now: meter.publish("tele/meter/SENSOR", message) or now["mains"] == 1450)
            expect(tab.locator("#mains")).to_have_text("1.5\xa0kW")
        assert "hunter2" in PASSWORD and "hunter2" not in served.ask("/setup/status")[1] + served.log
    file = served.state / "serve.toml"
    assert tomllib.loads(file.read_text())["mqtt"]["password"] == PASSWORD and file.stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
def test_with_an_empty_dashboard_a_wrong_choice_and_a_token_that_is_revoked(tmp_path):
    def connect(token):
        tab.get_by_label("Address").fill(home.url.removeprefix("http://"))
        tab.get_by_label("Access token").fill(token)
        tab.get_by_role("button", name="Connect", exact=True).tap()

    def start(watts):
        tab.get_by_role("button", name="Start").tap()
        expect(tab.locator("#mains")).to_have_text(f"{watts}\xa0W")

    with HomeAssistantCore(tmp_path / "home") as home:
        for entity, watts in ("sensor.a_plug", 60), ("sensor.house_power", 480), ("sensor.solar_power", 900):
            home.record(entity, [(time.time(), watts)], unit_of_measurement="W")
        token = home.ask("auth/long_lived_access_token", client_name="revoked", lifespan=1)
        with Served(tmp_path, None) as served, phone(served.wait_for_the_link(), RESTARTS) as tab:
            connect("wrong")
            expect(tab.get_by_role("alert")).to_contain_text("refused the token")
            connect(token)
            expect(tab.locator("#using")).to_have_text("So your home is using 480\xa0W now.")
            with late_values(tab):
                tab.get_by_label("From the grid").select_option("sensor.a_plug")
                tab.get_by_role("button", name="Start").tap()
                expect(tab.get_by_role("button", name="Starting…")).to_be_visible()
            expect(tab.locator("#mains")).to_have_text("60\xa0W")
            file = served.state / "serve.toml"
            file.write_text('name = "flat"  # mine\n' + file.read_text())
            tab.get_by_role("link", name="Change the set-up").tap()
            expect(tab.get_by_label("From the grid")).to_have_value("sensor.a_plug")
            assert token not in tab.content() + served.ask("/setup/status")[1] + served.ask("/setup/proposal", {})[1]
            tab.get_by_label("From the grid").select_option("sensor.house_power")
            tab.get_by_label("The earlier meters were wrong").check()
            start(480)
            assert served.until()["node"] == "flat" and "# mine" in (served.state / "serve.kept.toml").read_text()
            assert (served.state / "history.bad.sqlite").exists()

            served.__exit__()
            [its] = (each for each in home.ask("auth/refresh_tokens") if each["client_name"] == "revoked")
            home.ask("auth/delete_refresh_token", refresh_token_id=its["id"])
            served.__enter__()
            expect(tab.locator("#access")).to_be_visible()
            expect(tab.locator("#problem")).to_contain_text("refused the token; renew the token")
            connect(home.token)
            start(480)
    assert home.warnings().count("invalid authentication") == 3, "one for each try: more could get the address banned"
