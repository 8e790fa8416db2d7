"""From an empty folder to the Energy dashboard: in real Chromium, with Home Assistant's own core and no broker."""

import asyncio
import os
import sys
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import micronilm
from micronilm.service.config import config_of
from micronilm.service.history import MAINS, History
from micronilm.service.readings.series import Role, Series
from micronilm.service.sources.statistics import means_for_gaps
from micronilm.service.sources.websocket import connected
from rigs.home_assistant import HomeAssistantCore
from rigs.phone import WIDTH, phone
from tools.service.process import Served, cpu_s

pytestmark = pytest.mark.slow

HOUR_S, DAY_S = 3600, 86_400
STATE_DAYS, OLDER_DAYS = 10, int(os.environ.get("MICRONILM_TRIAL_DAYS", 20))
RESTARTS = "status of 40|ERR_CONNECTION|ERR_EMPTY"
POWER = {"unit_of_measurement": "W", "device_class": "power", "state_class": "measurement"}
ENERGY = {"unit_of_measurement": "kWh", "device_class": "energy", "state_class": "total_increasing"}
GRID = {
    "type": "grid",
    "stat_energy_from": "sensor.bought",
    "stat_energy_to": "sensor.sold",
    "stat_rate": "sensor.grid",
}
SOURCES = [
    GRID | {"number_energy_price": 0.3, "number_energy_price_export": 0.05, "cost_adjustment_day": 0},
    {"type": "solar", "stat_energy_from": "sensor.made", "stat_rate": "sensor.solar"},
]
PRICED = "_cost", "_compensation"  # the dashboard's own entities
PLUG = {"stat_consumption": "sensor.plug_energy", "stat_rate": "sensor.plug", "name": "Tea urn"}


def solar_home(now_s):
    """By the ten seconds, until now. Its older days are those ten again."""
    home = micronilm.simulate_home(STATE_DAYS + 1, 10).drop(columns="time")
    times_s = np.arange((now_s // DAY_S - STATE_DAYS - OLDER_DAYS) * DAY_S, now_s, 10)
    table = home.iloc[np.arange(len(times_s)) % len(home)].set_axis(times_s)
    height = -np.cos(2 * np.pi * times_s / DAY_S) - 0.1
    table["solar"] = (2500 * height.clip(0) * (0.8 + 0.2 * np.sin(times_s / 1700))).round()
    return table.assign(grid=table["mains"] - table["solar"])


def on_change(watts):
    last_s = last_w = 0
    for time_s, each_w in watts.items():
        if abs(each_w - last_w) > 20 or time_s - last_s >= 120:
            last_s, last_w = time_s, each_w
            yield time_s, each_w


def fill(home, table, now_s):
    """States for ten days, and the dashboard's hourly counters from the beginning."""
    for entity, column in {"grid": "grid", "solar": "solar", "plug": "kettle"}.items():
        home.record(f"sensor.{entity}", on_change(table[column].loc[now_s - STATE_DAYS * DAY_S :]), **POWER)
    counted = {"bought": table["grid"].clip(0), "sold": (-table["grid"]).clip(0), "made": table["solar"]}
    for name, watts in (counted | {"plug_energy": table["kettle"]}).items():
        sums = hourly_kwh(watts).cumsum()[:-1]
        rows = [{"start": datetime.fromtimestamp(at_s, UTC).isoformat(), "sum": kwh} for at_s, kwh in sums.items()]
        kind = {"has_sum": True, "mean_type": 0, "unit_class": "energy", "unit_of_measurement": "kWh"}
        metadata = {"source": "recorder", "statistic_id": f"sensor.{name}", "name": None, **kind}
        home.ask("recorder/import_statistics", metadata=metadata, stats=rows)
        home.record(f"sensor.{name}", [(now_s, sums.iloc[-1])], **ENERGY)
    home.ask("energy/save_prefs", energy_sources=SOURCES, device_consumption=[PLUG])


def hourly_kwh(watts):
    return watts.groupby(watts.index // HOUR_S * HOUR_S).sum() / 360_000


def ours(home):
    """By their names less any question mark: the ids, and the kWh of each hour."""
    listed = home.ask("recorder/list_statistic_ids")
    ids = {one["name"].rstrip("?"): one["statistic_id"] for one in listed if one["source"] == "micronilm"}
    asked = {"start_time": "2000-01-01T00:00:00Z", "period": "hour", "types": ["change"]}
    rows = home.ask("recorder/statistics_during_period", statistic_ids=[*ids.values(), "sensor.none"], **asked)
    hours = {name: {row["start"] // 1000: row["change"] for row in rows.get(its, [])} for name, its in ids.items()}
    return ids, pd.DataFrame(hours).fillna(0).sort_index().sort_index(axis=1)


def devices(home):
    return home.ask("energy/get_prefs")["device_consumption"]


def test_before_the_readings_come_five_minute_means_and_before_those_hourly_ones(tmp_path):
    async def means():
        source = {"entity": "sensor.grid"}
        config = config_of({"source": source, "home_assistant": {"url": home.url, "token": home.token}})
        async with connected(config.home_assistant, config.called) as connection:
            return await means_for_gaps(connection, {Series(Role.GRID, "sensor.grid"): "kW"}, history, hour_s)

    hour_s, history = int(time.time()) // HOUR_S * HOUR_S, History(tmp_path / "history.sqlite")
    history.add(MAINS, hour_s - HOUR_S, HOUR_S, 100)
    history.save()
    with HomeAssistantCore(tmp_path / "home") as home:
        first_s, older_s = hour_s - 2 * HOUR_S, hour_s - 400 * DAY_S
        steps = [(first_s + 300 * step, 1 + step / 10) for step in range(12)]
        home.record("sensor.grid", steps, **POWER | {"unit_of_measurement": "kW"})
        home.compile_statistics(first_s)
        kind = {"has_sum": False, "mean_type": 1, "unit_class": "power", "unit_of_measurement": "kW"}
        alive = {"start": datetime.fromtimestamp(older_s, UTC).isoformat(), "mean": 0.5, "min": 0.1, "max": 2}
        dead = alive | {"start": datetime.fromtimestamp(older_s + HOUR_S, UTC).isoformat(), "min": 0.5, "max": 0.5}
        metadata = {"source": "recorder", "statistic_id": "sensor.grid", "name": None, **kind}
        home.ask("recorder/import_statistics", metadata=metadata, stats=[alive, dead])
        home.compile_statistics()  # which waits for the recorder
        found = asyncio.run(means())
        expected = [(older_s, HOUR_S, 500), *((at_s, 300, round(1000 * kw)) for at_s, kw in steps)]
        assert [(mean.since_s, mean.seconds, mean.flows.mains) for mean in found][:13] == expected
        history.save_means(found)
        assert asyncio.run(means()) == [], "they are read once"


def test_from_an_empty_folder_to_named_appliances_in_the_dashboard(tmp_path):
    @contextmanager
    def and_then_they_are_right():
        yield
        now = served.until(lambda now: not now["must_learn"] and now["status"].startswith(("Learned", "Kept")))
        served.until(lambda now: not now["dashboard"]["is_busy"] and not now["dashboard"]["problem"])
        ids, kwh = ours(home)
        whole = kwh.sum(axis=1).reindex(used.index, fill_value=0)
        print(f"{whole.sum():.2f} of {used.sum():.2f} kWh; the worst hour is out by {(whole - used).abs().max():.3f}")
        assert whole.sum() == pytest.approx(used.sum(), rel=0.01) and kwh.min(axis=None) > -0.001
        assert whole.to_numpy() == pytest.approx(used.to_numpy(), rel=0.03, abs=0.02), "at the hours of use"
        left_out = ("Tea urn", "Everything else")  # the owner's plug has the one, and is a part of the other
        assert devices(home)[0] == PLUG and now["dashboard"]
        assert sorted(one["stat_consumption"] for one in devices(home)[1:]) == sorted(
            its for name, its in ids.items() if name not in left_out
        )
        issues = home.ask("energy/validate")
        assert not any(issues["device_consumption"]) and home.ask("recorder/validate_statistics") == {}

    def rename(name, new_name):
        tab.locator("#parts button, #idle button").filter(has=tab.get_by_text(name, exact=True)).tap()
        tab.get_by_label("Name", exact=True).fill(new_name)
        tab.get_by_role("button", name="Save").tap()
        expect(tab.locator("#saved")).to_have_text(f"Saved as {new_name}.")

    now_s = int(time.time())
    table, home = solar_home(now_s), HomeAssistantCore(tmp_path / "home")
    used = hourly_kwh(table["mains"])[:-1]
    with home:
        fill(home, table, now_s)
        before = home.ask("energy/get_prefs")
        began_s = time.monotonic()
        with Served(tmp_path, None) as served, phone(served.wait_for_the_link(), RESTARTS) as tab:
            with and_then_they_are_right():
                tab.get_by_label("Address").fill(home.url)
                tab.get_by_label("Access token").fill(home.token)
                tab.get_by_role("button", name="Connect", exact=True).tap()
                expect(tab.locator("#using")).to_contain_text("So your home is using")
                tab.get_by_role("button", name="Start").tap()
                tab.get_by_role("button", name="Add the appliances").tap()
                expect(tab.locator("#dashboard")).to_contain_text("added, under its individual devices")
                if sys.platform == "linux":
                    busy_s = cpu_s(served.process.pid) + cpu_s(served.process.pid, of_jobs=True)
                    print(f"In the dashboard after {time.monotonic() - began_s:.0f} s, and {busy_s:.0f} CPU-seconds")
            ids, first = ours(home)
            assert {"Fridge", "Dishwasher", "Washing machine", "Tea urn"} <= ids.keys()
            recent = used.index[-(STATE_DAYS - 1) * 24 :]
            assert first["Dishwasher"][recent].corr(hourly_kwh(table["dishwasher"])[recent]) > 0.8
            today = served.until()["today"]
            today_kwh = hourly_kwh(table["mains"]).loc[today["since_s"] :].sum()
            assert today["wh"] / 1000 == pytest.approx(today_kwh, rel=0.02, abs=0.5) and today["cost"]
            expect(tab.locator("#flows")).to_contain_text("Solar")
            assert tab.evaluate("document.documentElement.scrollWidth") <= WIDTH

            with and_then_they_are_right():
                rename("Fridge", "Larder")
            assert ours(home)[0]["Larder"] == ids["Fridge"] and "Fridge" not in ours(home)[0]

            with and_then_they_are_right():
                rename("Washing machine", "Dishwasher")
            both, merged = first[["Dishwasher", "Washing machine"]].sum(axis=None), ours(home)[1]
            assert "Washing machine" not in merged and merged["Dishwasher"].sum() == pytest.approx(both, rel=0.2)

            with and_then_they_are_right():
                states = {entity: its for entity, its in home.entities().items() if not entity.endswith(PRICED)}
                home.__exit__()
                tab.get_by_role("button", name="Undo").tap()
                expect(tab.locator("#dashboard")).to_contain_text("Cannot reach Home Assistant")
                home.__enter__()
                for entity, state in states.items():  # as their integrations would
                    home.record(entity, [(time.time(), state["state"])], **state["attributes"])
            again_ids, again = ours(home)
            assert again_ids["Washing machine"] == ids["Washing machine"]
            assert again["Washing machine"].sum() == pytest.approx(first["Washing machine"].sum(), rel=0.2)

            with and_then_they_are_right():
                served.__exit__()
                home.ask("recorder/clear_statistics", statistic_ids=[ids["Fridge"]])  # as if a backup were restored
                served.__enter__()
            assert ours(home)[1].loc[used.index].to_numpy() == pytest.approx(
                again.loc[used.index].to_numpy(), abs=0.001
            )

            tab.get_by_role("button", name="Remove all that was added").tap()
            served.until(lambda now: not now["dashboard"]["has_any"])
            served.__exit__()
            served.__enter__().until(lambda now: not now["dashboard"]["is_busy"])
            assert home.ask("energy/get_prefs") == before and not ours(home)[0]
    assert not home.warnings()
