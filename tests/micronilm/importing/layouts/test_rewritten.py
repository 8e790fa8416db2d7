"""Layouts whose rows are not readings: days, statistics, and InfluxDB's tables."""

import pytest

from micronilm import MicronilmError

MAY_14_S = 1747180800
HOUR_WH = [100 + 10 * (hour % 3) for hour in range(24)]


def as_saved(rows, separator):
    """As a spreadsheet saves them: padded to one width, and with decimal commas beside semicolons."""
    width = max(map(len, rows))
    cells = [
        [str(cell).replace(".", ",") if separator == ";" and isinstance(cell, float) else str(cell) for cell in row]
        for row in rows
    ]
    return [separator.join(row + [""] * (width - len(row))) for row in cells]


@pytest.fixture(params=",;\t")
def separator(request):
    return request.param


@pytest.mark.parametrize(
    ("heading", "days"),
    [
        (lambda hour: f"{hour:02}:00-{(hour + 1) % 24:02}:00", ("14/05/2025", "15/05/2025")),
        (lambda hour: f"{(hour + 1) % 24}:00", ("2025-05-14 00:00:00", "2025-05-15 00:00:00")),
        (lambda hour: f"{hour + 1}:00:00", ("20250514", "20250515")),
        (lambda hour: f"{hour % 12 or 12}:00 {'AP'[hour // 12]}M", ("5/14/25", "5/15/25")),
        (lambda hour: f"H{hour + 1}", ("45791", "45792")),
    ],
)
def test_a_day_in_each_row(converted, separator, heading, days):
    values = [wh / 1000 for wh in HOUR_WH]
    rows = [["My usage"], ["Meter", "Day", *map(heading, range(24)), "Total kWh"]]
    rows += [[77, day, *values, sum(values)] for day in days] + [["Total", "", *values]]
    table = converted(as_saved(rows, separator), timezone="UTC")
    assert table.to_dict("list") == {"time": [MAY_14_S + 3600 * n for n in range(48)], "mains": HOUR_WH * 2}


def test_days_of_import_and_export_are_told_apart(converted):
    rows = [["Date", "Flow", *(f"{hour}:00" for hour in range(24))]]
    rows += [[f"2025-05-{day}", flow, *HOUR_WH] for day in (14, 15) for flow in ("Consumption", "Export")]
    assert converted(as_saved(rows, ","), unit="Wh")["grid"].tolist() == [0] * 48
    assert converted(as_saved(rows, ","), unit="Wh", import_only=True)["mains"].tolist() == HOUR_WH * 2


def test_the_energy_dashboard_gives_the_whole_house(converted, separator):
    rows = [
        ["entity_id", "type", "unit", *(f"2025-05-14T0{hour}:00:00.000Z" for hour in range(3))],
        ["sensor.in_1", "grid_consumption", "kWh", 0.5, 0, ""],
        ["sensor.in_2", "grid_consumption", "kWh", "", 0.25, 0],
        ["sensor.in_cost", "grid_consumption_cost", "EUR", 0.1, 0.1, 0],
        ["sensor.out", "grid_return", "kWh", 0, 0, 1.5],
        ["sensor.stored", "battery_in", "kWh", 0, 0, 0.5],
        ["sensor.released", "battery_out", "kWh", 0.1, 0, 0],
        ["sensor.roof", "solar_production", "kWh", "", 0.5, 2.9],
        ["sensor.gas", "gas_consumption", "kWh", 5, 4, 3],
        ["sensor.freezer_energy", "device_consumption", "kWh", 0.03, 0.03, 0.03],
        ["", "calculated_consumed_grid", "kWh", 0.5, 0.25, 0],
    ]
    table = converted(as_saved(rows, separator))
    assert table.to_dict("list") == {
        "time": [MAY_14_S + 3600 * n for n in range(3)],
        "mains": [600, 750, 900],
        "grid": [500, 250, -1500],
        "solar": [0, 500, 2900],
        "battery": [100, 0, -500],
        "freezer": [30, 30, 30],
    }
    assert converted(as_saved(rows, separator), import_only=True)["mains"].tolist() == [500, 250, 0]


@pytest.mark.parametrize(
    ("tags", "house", "kettle"),
    [
        (["_field", "_measurement", "entity_id"], ["value", "kW", "house_power"], ["value", "W", "kettle_power"]),
        (["_field", "host", "circuit"], ["kW", "pi", "house"], ["W", "pi", "kettle"]),
    ],
)
def test_influx_tables_with_a_header_each(converted, separator, tags, house, kettle):
    rows = []
    for number, (series, values) in enumerate([(house, [0.3, 2.3, 0.4]), (kettle, [0, 2000, 0])]):
        rows += [
            ["#group", "false"],
            ["#default", "_result"],
            ["", "result", "table", "_start", "_time", "_value", *tags],
        ]
        rows += [
            ["", "", number, "2025-05-01T00:00:00Z", f"2025-05-14T00:0{n}:00Z", values[n], *series] for n in range(3)
        ]
        rows += [[]]
    assert converted(as_saved(rows, separator)).to_dict("list") == {
        "time": [MAY_14_S + 60 * n for n in range(3)],
        "mains": [300, 2300, 400],
        "kettle": [0, 2000, 0],
    }


def nem12_register(suffix, unit, value, site="4100000000"):
    return [
        [200, site, "E1E2B1Q1", 1, suffix, "", 7, unit, 30],
        [300, 20250514, *[value] * 48, "A", "", "", "2.0251E+13"],
    ]


def test_nem12_adds_its_import_registers_and_skips_null_readings(converted, separator):
    rows = [[100, "NEM12", 202505150000, "A", "B"], *nem12_register("E1", "KWH", 0.25), [400, 3, 4, "N"]]
    rows += [*nem12_register("E2", "Wh", 50), *nem12_register("Q1", "kvarh", 9), *nem12_register("B1", "kWh", 0), [900]]
    table = converted(as_saved(rows, separator))
    assert list(table) == ["time", "mains"] and table["mains"].tolist() == [600] * 46
    assert list(table["time"][:3] - MAY_14_S + 36000) == [0, 1800, 7200]


def test_nem12_whose_whole_numbers_were_formatted(converted):
    lines = [
        line.replace("20250514", '"20,250,514"').replace("300,", "300.0,")
        for line in as_saved(nem12_register("E1", "kWh", 0.25), ",")
    ]
    assert converted(lines)["mains"].tolist() == [500] * 48


def test_nem12_keeps_its_export(converted):
    rows = nem12_register("E1", "kWh", 0.25) + nem12_register("B1", "kWh", 1.5)
    assert converted(as_saved(rows, ","))["grid"].tolist() == [-2500] * 48


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (nem12_register("E1", "kWh", 1.5, "4200000000"), "--mains one of '4100000000 E1', '4200000000 E1'"),
        ([[300, 20250515, 0.5, 0.5]], "line 3 does not have 48 readings"),
    ],
)
def test_nem12_refusals(converted, more, message):
    with pytest.raises(MicronilmError, match=message):
        converted(as_saved(nem12_register("E1", "kWh", 0.25) + more, ","))


@pytest.mark.parametrize("header", [["100,NEM13,202602010900,FROM,TO"], []])
def test_nem13_has_no_intervals(converted, header):
    read = "250,4000000000,11,1,11,11,M0,E,001000,20250101090000,A,,,001900,20250401090000,A,,,900,kWh"
    with pytest.raises(MicronilmError, match="NEM13.*no intervals.*NEM12"):
        converted([*header, read, read, "900"])


@pytest.mark.parametrize("in_cells", [False, True])
def test_two_results_of_one_influx_series_are_offered(converted, in_cells):
    lines = []
    for result, watts in ("mean", 500), ("max", 2100):
        lines += [f"#default,{'' if in_cells else result},,,,,", ",result,table,_time,_value,_measurement,entity_id"]
        lines += [f",{result * in_cells},0,2026-02-02T00:{n:02}:00Z,{watts},W,house_power" for n in range(30)]
    with pytest.raises(MicronilmError, match="--mains one of 'mean', 'max'"):
        converted(lines)
    assert converted(lines, mains="mean").drop(columns="time").to_dict("list") == {"mains": [500] * 30}
