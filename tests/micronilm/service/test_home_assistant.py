"""With Home Assistant's own core as the source, and as the one that is told."""

import os
import time
from array import array

import pandas as pd
import pytest

import micronilm
from micronilm.service.exporting import export
from micronilm.service.history import MAINS, History
from rigs.home_assistant import HomeAssistantCore
from rigs.running import wait_until
from rigs.service import mqtt_section, parts
from tools.service.kills import stored
from tools.service.process import STDIN, Served

pytestmark = pytest.mark.slow

DAY_S = 86_400
DAYS = int(os.environ.get("MICRONILM_TRIAL_DAYS", 3))  # of history, and then of replay; the docs' figures are for 7
WATTS = {"unit_of_measurement": "W", "device_class": "power"}


def settings_for(home, entity="sensor.mains", token=None, more=""):
    access = f'[home_assistant]\nurl = "{home.url}"\ntoken = "{token or home.token}"\n'
    return f'[source]\nentity = "{entity}"\n{more}\n{access}'


def on_change(table):
    """As a sensor with a dead band reports."""
    last_s = last_w = 0
    for time_s, watts in table.to_numpy().tolist():
        if abs(watts - last_w) > 20 or time_s - last_s >= 300:
            last_s, last_w = time_s, watts
            yield time_s, watts


def test_from_a_sensors_history_to_the_energy_dashboard(tmp_path, broker):
    simulated = micronilm.simulate_home(2 * DAYS, 10)
    table = simulated[["time", "mains"]].copy()
    table["time"] += int(time.time()) // 10 * 10 - DAYS * DAY_S - table["time"][0]
    past, future = table[: len(table) // 2], table[len(table) // 2 :]
    with HomeAssistantCore(tmp_path / "home", broker) as home:
        for _, day in past.groupby(past["time"] // DAY_S):
            home.record("sensor.mains", on_change(day), **WATTS)
        began_s, began = time.monotonic(), os.times()
        with Served(tmp_path, settings_for(home) + mqtt_section(broker)) as served:
            served.until(lambda now: now["mode"] == "model")
            model = micronilm.ModelFile.load(served.state / "model.nilm")
            assert {"fridge", "kettle"} <= set(model.core.names)
            totals = [f"sensor.home_{name}_energy" for name in (*model.core.names, "other")]
            wait_until(lambda: all((home.state(total) or "").isdigit() for total in totals))
            taken_s = time.monotonic() - began_s
            home.compile_statistics()
            home.ask("energy/save_prefs", device_consumption=[{"stat_consumption": total} for total in totals])
            assert not any(home.ask("energy/validate")["device_consumption"])
            assert home.ask("recorder/validate_statistics") == {} and home.token not in served.log
        print(f"Named in {taken_s:.0f} s, and {sum(os.times()[2:4]) - sum(began[2:4]):.0f} CPU-seconds")
    assert not home.warnings()

    with parts(served.state) as service:
        before_wh = service.station.metering.ledger.booked_wh()
    future = future[future["time"] > time.time()][:-360]  # an hour short of the next compile
    served.configure(STDIN)
    with served:
        served.write(f"{time_s},{watts}" for time_s, watts in future.to_numpy().tolist())
        assert served.finish() == 0
    assert (served.state / "model.nilm").read_bytes() == model.data
    with parts(served.state) as service:
        after_wh = service.station.metering.ledger.booked_wh()
    booked_wh = {name: wh - before_wh.get(name, 0) for name, wh in after_wh.items()}
    true_wh = simulated.loc[future.index].sum() / 360
    print({name: (wh, true_wh.get(name)) for name, wh in booked_wh.items()})
    assert sum(booked_wh.values()) == pytest.approx(true_wh["mains"], rel=0.002)
    assert [booked_wh["fridge"], booked_wh["kettle"]] == pytest.approx([*true_wh[["fridge", "kettle"]]], rel=0.25)


def test_faults_plugs_and_a_restart(tmp_path):
    def refusal(settings):
        with Served(tmp_path, settings) as served:
            assert served.process.wait(120) == 1
        assert served.log.count("\n") == 1 and home.token not in served.log
        return served.log

    home, hour = HomeAssistantCore(tmp_path / "home"), int(time.time()) // 3600 - 3
    with home:
        past = [(hour * 3600, 0.5), (hour * 3600 + 1000, "unavailable"), (hour * 3600 + 2000, 1.5)]
        home.record("sensor.mains", [*past, (time.time(), 0.25)], unit_of_measurement="kW")
        home.record("sensor.plug", [(hour * 3600, 0), (hour * 3600 + 100, 80)], **WATTS)
        home.record("sensor.volts", [(time.time(), 230)], unit_of_measurement="V")
        assert "refused the token" in refusal(settings_for(home, token="wrong"))
        assert "such as 'sensor.mains'" in refusal(settings_for(home, "sensor.main"))
        assert "is in V" in refusal(settings_for(home, "sensor.volts"))
    assert "cannot reach" in refusal(settings_for(home))

    served = Served(tmp_path, settings_for(home) + '[plugs]\n"Wine fridge" = "sensor.plug"')
    history = History(served.state / "history.sqlite")
    with home:
        home.record("sensor.mains", [(time.time(), 0.25)], unit_of_measurement="kW")
        home.record("sensor.plug", [(time.time(), 0)], **WATTS)
        served.__enter__()
        began_s = time.monotonic()
        try:
            served.until(lambda now: now["mains"] == 250 and not now["status"].startswith("Reading"))
            mains, plug = (array("H", history.read(name, [hour])) for name in (MAINS, "Wine fridge"))
            assert [mains[500], mains[1500], plug[50], plug[150]] == [500, 0xFFFF, 0, 80]
            home.record("sensor.mains", [(time.time(), 3.6)], unit_of_measurement="kW")  # a watt-hour a second
            served.until(lambda now: now["mains"] == 3600)
            began_s = time.monotonic()
            home.__exit__()
            served.until(lambda now: "Home Assistant" in now["problem"])
            home.__enter__()
            home.record("sensor.mains", [(time.time(), 3.601)], unit_of_measurement="kW")
            served.until(lambda now: now["mains"] == 3601 and now["problem"] == "Home Assistant has no sensor.plug")
            away_s = time.monotonic() - began_s
            home.record("sensor.plug", [(time.time(), 0)], **WATTS)
            served.until(lambda now: not now["problem"])
        finally:
            used_s = time.monotonic() - began_s
            served.__exit__()
        lost_s = used_s - stored(served.state)[1] / 3600
        print(f"Home Assistant was away for {away_s:.0f} s, and {lost_s:.0f} s were lost")
        assert lost_s < (5 if away_s < 60 else away_s + 5), "a minute is bridged"

        served.configure(settings_for(home) + '[plugs]\nlamp = "sensor.plug"')
        with served:
            served.until(lambda now: not now["status"].startswith("Reading"))
        assert min(history.hours("lamp", int(time.time())), default=hour + 3) >= hour + 3, "its past was not the lamp's"


def test_units_counters_the_time_that_it_was_stopped_and_a_token_that_is_revoked(tmp_path):
    def stored_wh(name, entity, more=""):
        (tmp_path / name).mkdir()
        with Served(tmp_path / name, settings_for(home, entity, more=more)) as served:
            served.until(lambda now: not now["status"].startswith("Reading"))
        watts = array("H", History(served.state / "history.sqlite").read(MAINS, [hour, hour + 1, hour + 2]))
        return sum(each for each in watts if each != 0xFFFF) / 3600

    def minutes(first, hours, value):
        return [(3600 * first + 60 * minute, value(minute)) for minute in range(60 * hours)]

    hour = int(time.time()) // 3600 - 4
    with HomeAssistantCore(tmp_path / "home") as home:
        home.record("sensor.mains", minutes(hour, 2, lambda at: 5 + at % 2 / 1000), unit_of_measurement="kW")
        home.record("sensor.mains", minutes(hour + 2, 2, lambda at: 2000 + at % 2), **WATTS)
        home.record("sensor.mislabelled", minutes(hour, 4, lambda at: 900 + at % 2), unit_of_measurement="kW")
        home.record("sensor.total", minutes(hour, 4, lambda at: 24_341 + at / 100), unit_of_measurement="kWh")
        home.record("sensor.pv", minutes(hour, 4, lambda at: 0.1 + at % 2 / 1000), unit_of_measurement="kW")
        cut = [row for row in minutes(hour, 4, lambda at: 1200 + at % 2) if row[0] // 3600 != hour + 1]
        home.record("sensor.power_cut", cut, **WATTS)
        assert stored_wh("cut", "sensor.power_cut") == pytest.approx(2400, rel=0.01)
        assert stored_wh("changed", "sensor.mains") == pytest.approx(12_000, rel=0.001)
        solar = 'unit = "W"\n[source.solar]\nentity = "sensor.pv"'
        assert stored_wh("overruled", "sensor.mislabelled", solar) == pytest.approx(3003, rel=0.001)
        assert stored_wh("counted", "sensor.total") == pytest.approx(1800, rel=0.001)

        served = Served(tmp_path)
        with served:  # it ran until two hours before the recorder's last reading
            served.write(f"{(hour + 2) * 3600 - before_s},3600" for before_s in (100, 0))
            assert served.finish() == 0
        home.record("sensor.mains", [((hour + 4) * 3600, 0)], **WATTS)
        served.configure(settings_for(home))
        for _ in range(2):
            with served:
                now = served.until(lambda now: now["mains_wh"] > 4000 and not now["status"].startswith("Reading"))
            assert sum(stored(served.state)[0].values()) == pytest.approx(100 + 4001, abs=2) and now["mains"] == 0
        export(served.state, tmp_path / "out.csv")
        assert pd.read_csv(tmp_path / "out.csv")["mains"].sum() / 60 == pytest.approx(4101, abs=2)

        token = home.ask("auth/long_lived_access_token", client_name="revoked", lifespan=1)
        served.configure(settings_for(home, token=token))
        with served:
            served.until(lambda now: not now["status"].startswith("Reading"))
            [its] = (each for each in home.ask("auth/refresh_tokens") if each["client_name"] == "revoked")
            home.ask("auth/delete_refresh_token", refresh_token_id=its["id"])
            served.until(lambda now: "refused the token" in now["problem"])
            time.sleep(5)
    assert home.warnings().count("invalid authentication") == 1, "more could get the address banned"
