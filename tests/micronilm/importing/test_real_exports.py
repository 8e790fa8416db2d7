"""Real exports, against energies that were computed without this code."""

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import binary_closing, binary_opening

from micronilm import ConvertOptions, MicronilmError, convert
from micronilm.table.frames import period_of

EMPORIA = {"mains": "Mains_", "water_heater": "Water Heater"}
UCI = {"mains": "Global_active_power", "sub_metering_3": "Sub_metering_3"}
BRUSSELS = {"timezone": "Europe/Brussels"}

# The file, the flags, and for each column a pattern for the lines of expected.csv that add up to it.
SAMPLES = [
    ("home_assistant/history_energy.csv", {}, {"mains": ""}),
    ("home_assistant/history_power.csv", {"import_only": True}, {"mains": "negatives as 0"}),
    ("shelly/em_data_phaseA.csv", {}, {"mains": ""}),
    ("shelly/em_data_phaseC.csv", {}, {"mains": ""}),
    *((f"emporia/000000-Home-{rate}.csv", {}, EMPORIA) for rate in ("1SEC", "1MIN", "1H")),
    ("redd/channel_3.dat", {}, {"mains": ""}),
    ("redd/channel_18.dat", {}, {"mains": ""}),
    ("refit/House_20.csv", {}, {"mains": "Aggregate", "appliance1": "Appliance1", "appliance9": "Appliance9"}),
    ("refit/republished_8s.csv", {}, {"mains": "aggregate", "fridge": "fridge"}),
    ("ampds2/Electricity_B1E.csv", {}, {"mains": "^P "}),
    ("ampds2/Electricity_B1E.csv", {"mains": "Pt"}, {"mains": "^Pt "}),
    ("rae/rae_household.csv", {}, {"mains": ""}),
    ("uci/household_power_consumption.txt", {}, UCI),
    ("uci/with_missing.txt", {}, UCI),
    ("nilmtk/co_test.h5", {}, {"mains": "meter1", "meter2": "meter2", "meter3": "meter3"}),
    ("nilmtk/energy_complex.h5", {}, {"mains": "meter1"}),
    # These have no layout of their own.
    ("homewizard/p1_15min.csv", {"import_only": True}, {"mains": "Import"}),
    ("homewizard/p1_15min.csv", {"mains": "Export*"}, {"mains": "Export"}),
    ("homewizard/kwh_meter_1_phase.csv", {}, {"mains": "Import"}),
    ("homewizard/kwh_meter_3_phase.csv", {"mains": "Export kWh"}, {"mains": "Export"}),
    ("grafana/panel.csv", {}, {"mains": ""}),
    ("chronograf/query.csv", {}, {"mains": ""}),
    ("dsmr_reader/export_hour.csv", {"unit": "kWh", "import_only": True}, {"mains": r"Electricity \d \("}),
    ("dsmr_reader/export_hour.csv", {"unit": "kWh", "mains": "*Returned*"}, {"mains": "Returned"}),
    ("fluvius/electricity_15min.csv", {"import_only": True, **BRUSSELS}, {"mains": "Offtake"}),
    ("fluvius/electricity_15min.csv", {"mains": "Injection*", **BRUSSELS}, {"mains": "Injection"}),
]


@pytest.mark.parametrize(("file", "flags", "columns"), SAMPLES)
def test_energy_within_half_a_percent(shared_data, file, flags, columns):
    expected = pd.read_csv(shared_data / "exports" / "expected.csv").query("file == @file")
    table = convert(shared_data / "exports" / file, ConvertOptions(**flags))
    period_s = period_of(table["time"].to_numpy())
    for name, pattern in columns.items():
        kwh = expected["kwh"][(expected["column"] + " " + expected["rule"]).str.contains(pattern)].sum()
        assert kwh > 0 and np.nansum(table[name]) * period_s / 3.6e6 == pytest.approx(kwh, rel=0.005)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        # A battery's signed energy has no place in a table of what a house uses.
        ("home_assistant/history_power.csv", "the mains is negative.*--generation.*--import-only"),
        ("redd", "--mains one of 'microwave', 'refrigerator'"),
        ("dsmr_reader/export_hour.csv", "states no unit"),
        ("fluvius/electricity_15min.csv", "--timezone"),
    ],
)
def test_without_flags_these_name_the_cause(shared_data, file, message):
    with pytest.raises(MicronilmError, match=message):
        convert(shared_data / "exports" / file)


def test_a_real_plugs_clock_is_corrected(shared_data, tmp_path):
    house = pd.read_csv(shared_data / "houses" / "redd3.csv.gz", nrows=30_000)
    house[["time", "mains"]].to_csv(tmp_path / "mains.csv", index=False)
    plug = pd.DataFrame({"unix": house["time"] + 3723, "fridge W": house["fridge"]})
    plug.to_csv(tmp_path / "plug.csv", index=False)
    # The recording's own meters are up to one reading apart.
    assert convert(tmp_path)["fridge"][1:].tolist() in (house["fridge"][1:].tolist(), house["fridge"][:-1].tolist())


@pytest.mark.parametrize("house", ["refit2_8s", "ukdale2", "refit20"])
def test_a_real_washers_energy_from_on_and_off_alone(shared_data, tmp_path, house):
    table = pd.read_csv(shared_data / "houses" / f"{house}.csv.gz")
    table = table[len(table) // 2 :]  # the settings were chosen on the first half
    ten_minutes = np.ones(600 // int(table["time"].diff().median()))
    is_on = binary_opening(binary_closing(table["washing_machine"] > 15, ten_minutes, 2), ten_minutes)
    table[["time", "mains"]].assign(washer=is_on.astype(int)).to_csv(tmp_path / "labels.csv", index=False)
    watts = convert(tmp_path / "labels.csv", ConvertOptions(switches="washer"))["washer"]
    assert watts.sum() == pytest.approx(table["washing_machine"][is_on].sum(), rel=0.4)
