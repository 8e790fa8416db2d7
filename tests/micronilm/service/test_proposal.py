"""What the set-up page makes of an Energy dashboard. The preferences are as Home Assistant 2026.11 keeps them."""

import tomllib
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from micronilm.service.config import config_of
from micronilm.service.setup.proposal import proposal_of
from micronilm.service.setup.settings_file import SettingsFile
from micronilm.service.state import State

UNITS = dict.fromkeys(("day", "night", "sold", "yield", "given", "taken", "circuit", "tv_total", "house_total"), "kWh")
UNITS |= dict.fromkeys(("net", "made", "in", "out", "pv", "battery", "tv", "kettle_plug", "house"), "W")
UNITS |= {"price": "EUR/kWh", "volts": "V"}


def proposed(*sources, devices=(), together=()):
    """Entities go by their last word here, as `@net`."""

    def spelled(value):
        if isinstance(value, dict):
            return {key: spelled(each) for key, each in value.items()}
        return value.replace("@", "sensor.") if isinstance(value, str) else value

    states = [
        {"entity_id": f"sensor.{name}", "attributes": {"unit_of_measurement": unit}} for name, unit in UNITS.items()
    ]
    registry = [{"entity_id": f"sensor.{name}", "device_id": names} for names in together for name in names.split()]
    dashboard = {"energy_sources": [*map(spelled, sources)], "device_consumption": [*map(spelled, devices)]}
    return proposal_of({"time_zone": "UTC", "currency": "EUR"}, states, registry, dashboard)


def grid(counter="@day", **more):
    return {"type": "grid", "stat_energy_from": counter, "stat_energy_to": None, "cost_adjustment_day": 0.0, **more}


SOLAR = {"type": "solar", "stat_energy_from": "@yield"}
BATTERY = {"type": "battery", "stat_energy_from": "@given", "stat_energy_to": "@taken"}
HOME = {"type": "home", "stat_energy_to": "@house_total", "stat_rate": "@house"}
TWO = {"stat_rate_from": "@in", "stat_rate_to": "@out"}


@pytest.mark.parametrize(
    ("sources", "wanted"),
    [
        ([grid(), grid("@night")], "grid=day+night"),
        ([grid(stat_rate="@net"), grid("@night")], "grid=net"),
        ([grid(stat_energy_to="@sold"), SOLAR, BATTERY], "grid=day export=sold solar=yield battery=given charge=taken"),
        ([grid(stat_rate="@made", power_config=TWO), SOLAR | {"stat_rate": "@pv"}], "grid=in export=out solar=pv"),
        ([grid(stat_rate="@made", power_config={"stat_rate_inverted": "@net"})], "grid=-net"),
        ([grid(), BATTERY | {"power_config": {"stat_rate_inverted": "@battery"}}], "grid=day battery=-battery"),
        ([grid(), HOME], "grid=house"),
        ([grid(stat_energy_to="@sold"), SOLAR, HOME], "grid=day export=sold solar=yield"),
        ([grid("opower:account"), HOME], "grid=house"),
        ([grid(), grid("opower:account")], ""),
        ([grid("@volts")], ""),
    ],
)
def test_it_takes_the_finest_sensors_that_give_the_whole(sources, wanted):
    proposal = proposed(*sources)
    said = (f"{role}={'-' * (role in proposal.inverted)}{'+'.join(ids)}" for role, ids in proposal.roles.items())
    assert " ".join(said).replace("sensor.", "") == wanted


def test_a_counters_device_lends_its_one_power_sensor():
    assert proposed(grid(), grid("@night"), together=["day night net"]).roles == {"grid": ["sensor.net"]}
    unsure = proposed(grid(), together=["day in out"])
    assert unsure.roles == {"grid": ["sensor.day"]}


def test_an_empty_dashboard_leaves_the_likeliest_sensors():
    ranked = [sensor.id for sensor in proposed().sensors]
    assert set(ranked[:2]) == {"sensor.house", "sensor.net"} and "sensor.volts" not in ranked


def test_plugs_are_devices_that_hold_no_other_and_have_names_that_are_allowed():
    devices = [
        {"stat_consumption": "@circuit"},
        {"stat_consumption": "@tv_total", "name": "TV plug energy", "included_in_stat": "@circuit"},
        {"stat_consumption": "@given", "stat_rate": "@kettle_plug", "name": "tv"},
        {"stat_consumption": "@taken", "name": "Other"},
        {"stat_consumption": "@sold", "name": "冷蔵庫" * 20},
        {"stat_consumption": "micronilm:home_1"},
    ]
    plugs = proposed(grid(), devices=devices, together=["tv_total tv"]).plugs
    assert [*plugs.items()][:3] == [("sensor.tv", "TV"), ("sensor.kettle_plug", "tv 2"), ("sensor.taken", "Other 2")]
    access = {"url": "http://host", "token": "a"}
    assert len(config_of({"home_assistant": access, "plugs": {name: id for id, name in plugs.items()}}).plugs) == 4


def test_prices_are_taken_only_where_they_hold_for_every_hour():
    sells = grid(entity_energy_price="@price", stat_energy_to="@sold", number_energy_price_export=4.5)
    wanted = {"price_entity": "sensor.price", "export_price": "4.5/kWh", "standing_charge": 0.5}
    assert proposed(sells | {"cost_adjustment_day": 0.5}).tariff == wanted
    assert proposed(grid(number_energy_price=0.3), grid("@night", number_energy_price=0.1)).tariff == {}
    assert proposed(grid("opower:account", number_energy_price=0.3), SOLAR, HOME).tariff == {}, "the sun is not billed"


def test_any_text_comes_back_from_the_file(tmp_path):
    @given(st.dictionaries(st.text(), st.text() | st.lists(st.text()) | st.booleans() | st.integers(0, 9), min_size=1))
    def check(section):
        document = {"name": "a", "source": {"solar": section, "unit": "W"}}
        file.write(document, state)
        assert tomllib.loads(file.path.read_text("utf-8")) == document

    file = SettingsFile(tmp_path)
    with closing((state := State(tmp_path)).folder):
        check()
