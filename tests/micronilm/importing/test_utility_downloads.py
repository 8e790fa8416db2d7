"""Utilities' CSV files: which column has the times, which the readings, and which only describes them."""

from datetime import datetime, timedelta

import pytest

from micronilm import ConvertOptions, MicronilmError, convert

MAY_14_S = 1747180800


def at(minutes):
    return f"{datetime(2025, 5, 14) + timedelta(minutes=minutes):%Y-%m-%d %H:%M}"


def wh(row):
    return 100 + 100 * (row % 3)  # 200 on average


@pytest.mark.parametrize(
    ("header", "spell"),
    [
        ("Interval End,Usage Wh", lambda n: at(30 * n + 30)),
        ("Date,End time,Usage Wh", lambda n: at(30 * n + 30).replace(" ", ",")),
        ("Date,Start time,Usage Wh", lambda n: f"45791,{at(30 * n)[-5:]}"),
        ("End,Start,Usage Wh", lambda n: f"{at(30 * n + 30)},{at(30 * n)}"),
        ("Period,Usage Wh", lambda n: f"{at(30 * n)}:00\xa0to {at(30 * n + 30)}:00"),
        ("Period,Usage Wh", lambda n: f"{at(30 * n)}+00:00 - {at(30 * n + 30)}+00:00"),
        ("Period,Usage Wh", lambda n: f"{at(30 * n)}-{at(30 * n + 30)[-5:]}"),
        ("Date,Hours,Usage Wh", lambda n: f"{at(30 * n).replace(' ', ',')} - {at(30 * n + 30)[-5:]}"),
        ("Start date,Read at,Usage Wh", lambda n: f"{at(0)},{at(30 * n)}"),
        ("Account,Kind,From date,To date,Unit\n1,Load,2025-05-14,2025-05-15,Wh\nWhen,Usage Wh", lambda n: at(30 * n)),
    ],
)
def test_each_row_starts_where_its_interval_does(converted, header, spell):
    table = converted([header, *(f"{spell(n)},{wh(n)}" for n in range(48))], timezone="UTC")
    assert table.to_dict("list") == {
        "time": [MAY_14_S + 1800 * n for n in range(48)],
        "mains": [2 * wh(n) for n in range(48)],
    }


def test_a_counter_is_read_at_its_time_whatever_that_is_called(converted):
    table = converted(["End time,Import kWh", *(f"{at(60 * n)},{500 + n}" for n in range(9))], timezone="UTC")
    assert table["time"][0] == MAY_14_S and set(table["mains"]) == {1000}


@pytest.mark.parametrize("name", ["UNITS", "Unité", "UOM"])
def test_a_column_states_the_unit(converted, kwh, name):
    lines = [f"Date,Usage,{name},Cost", *(f"{at(60 * n)},{wh(n) / 1000},kWh,0.{n}" for n in range(24))]
    assert kwh(converted(lines)) == {"mains": 4.8}
    with pytest.raises(MicronilmError, match="mixes the units 'kWh', 'Wh'"):
        converted([*lines, f"{at(1440)},200,Wh,1"])


def test_numbers_that_name_the_meter_are_no_appliances(converted):
    rows = (f"{640000000000 + n // 20},3,{at(n)},{3 * wh(n)},8" for n in range(30))
    assert list(converted(["Punkt,Tuote,Time,Grid W,router W", *rows])) == ["time", "mains", "grid", "router"]


def test_columns_of_one_name_are_never_added_unasked(converted, kwh):
    rows = [f"{at(20 * n)},{'-' if n % 3 else 600 + n % 2},{wh(n)}" for n in range(72)]
    with pytest.raises(MicronilmError, match="2 columns called 'Usage'.*'column 2', 'column 3'"):
        converted(["Time,Usage,Usage", *rows], mains="Usage", unit="Wh")
    for column, total in (("column 2", 14.412), ("column 3", 14.4), ("column 2 + column 3", 28.812)):
        assert kwh(converted(["Time,Usage,Usage", *rows], mains=column, unit="Wh")) == {"mains": total}


@pytest.mark.parametrize("codes", [("high", "low"), ("181", "182")])
def test_a_second_register_with_few_rows_is_told_apart(converted, kwh, codes):
    rows = [
        f"{code},{at(60 * n)},{wh(n) + 7 * rows}"
        for code, rows in zip(codes, (99, 4), strict=True)
        for n in range(rows)
    ]
    with pytest.raises(MicronilmError, match="the column 'code' tells apart"):
        converted(["code,time,value", *rows], mains="value", unit="Wh")
    assert kwh(converted(["code,time,value", *rows], mains=codes[0], unit="Wh")) == {"mains": 88.407}


def test_gas_below_thousands_of_rows_of_electricity_is_left_out(converted, kwh):
    rows = [
        f"{at(60 * n)},{wh(n) if rows > 90 else 7},{kind}"
        for kind, rows in (("Stroom", 6000), ("Gas", 90))
        for n in range(rows)
    ]
    assert kwh(converted(["Datum,Verbruik,Type", *rows], unit="Wh", timezone="UTC")) == {"mains": 1200}


def test_the_zones_name_in_the_hour_that_comes_twice_makes_no_series(converted):
    hours = [(0, "CEST"), (1, "CEST"), (2, "CEST"), (2, "CET"), (3, "CET"), (4, "CET")]
    rows = [f"2024-10-27 0{hour}:{15 * n:02},{zone},{wh(n)}" for hour, zone in hours for n in range(4)]
    assert len(converted(["Time,Zone,Usage Wh", *rows], timezone="Europe/Berlin")) == 24


@pytest.mark.parametrize(
    "header", ["DateTime,Device ID,Name,Device Type,Avg Wattage,kWh", "Time,Id,Device,Room,Mean W,kWh"]
)
def test_a_monitor_writes_no_row_for_a_device_that_is_off(converted, kwh, header):
    rows = [f"{at(60 * n)},mains,Total Usage,,{10 * wh(n)},{wh(n) / 100}" for n in range(24)]
    table = converted(
        [header, *(f"{at(60 * n)},a1,Dryer,Dryer,900,0.9" for n in (19, 3)), *rows], mains="Total Usage kWh"
    )
    assert kwh(table) == {"mains": 48, "dryer": 1.8} and table["dryer"].tolist()[2:5] == [0, 900, 0]


@pytest.mark.parametrize(
    "periods",
    [
        ["oven,45791.25,45791.2916666667", "oven,45792.5,45792.5416666667"],
        ["oven?,2025-05-14 06:00,2025-05-14 07:00", "Oven,2025-05-15 12:00,2025-05-15 13:00"],
    ],
)
def test_every_run_of_a_list_counts_however_it_is_spelled(saved, kwh, periods):
    rows = (f"{MAY_14_S + 60 * n},{2300 if n // 60 in (6, 36) else 300}" for n in range(2880))
    files = [saved(["time,mains", *rows], "mains.csv"), saved(["appliance,start,end", *periods])]
    assert kwh(convert(files, ConvertOptions(timezone="UTC"))) == {"mains": 18.4, "oven": 4}


@pytest.mark.parametrize(("step", "suffix"), [(15, ""), (30, "+01:00"), (60, "")])
def test_whole_days_that_end_at_midnight_are_stamped_with_their_ends(converted, step, suffix):
    def starts_s(header, rows):
        lines = [header, *(f"{at(step * n)}{suffix},{wh(n)}" for n in rows)]
        return converted(lines, timezone="Africa/Lagos")["time"].tolist()

    count = 2 * 1440 // step
    days_s = [MAY_14_S - 3600 + 60 * step * n for n in range(count + 1)]
    assert starts_s("Data,Consumo Wh", range(1, count + 1)) == days_s[:-1]
    assert starts_s("Data,Consumo Wh", range(count + 1)) == days_s
    assert starts_s("Start,Consumo Wh", range(1, count + 1)) == days_s[1:]


def test_kilowatts_may_be_spaced_out(converted):
    assert converted(["Time,Power (K W)", f"{at(0)},0.4", f"{at(1)},0.5"])["mains"].tolist() == [400, 500]


def test_a_column_of_units_is_known_by_its_cells(converted, kwh):
    rows = [f"PT1H;kWh;{at(60 * n)};0,{wh(n)};A" for n in range(24)]
    assert kwh(converted(["Resoluutio;Yksikkötyyppi;Alkuaika;Määrä;Laatu", *rows], decimal="comma")) == {"mains": 4.8}
    with pytest.raises(MicronilmError, match="states no unit"):  # W for a true value, in a German file
        converted(["Zeit;Wert;Status", *(f"{at(60 * n)};0,{wh(n) // 100};W" for n in range(24))])


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: 3 if 28 <= n < 88 else 5,
        lambda n: int(28 <= n < 88),
        lambda n: 6.9 if 28 <= n < 88 else 7.2,
        lambda n: n // 4,
        lambda n: n + 1,
        lambda n: n == 50,
    ],
)
def test_a_tariffs_block_or_a_rows_flag_is_no_appliance(converted, kwh, spell):
    rows = (f"{at(15 * n)},{wh(n) / 1000},{spell(n)},{n % 7 / 100}" for n in range(96))
    table = converted(["Čas,Energija A+,Blok,Bojler", *rows], mains="Energija A+", unit="kWh")
    assert kwh(table) == {"mains": 19.2, "bojler": 2.83}


def test_a_meters_own_counters_and_the_gas_meter_are_no_appliances(converted, kwh):
    days = [(at(1440 * n), f"{1000 + 4 * n},{4 + n % 2 / 10},{2000 + 6 * n},{6 + n % 3 / 10}") for n in range(30)]
    header, flags = "date,reading1,usage1,reading2,usage2", {"mains": "*usage*", "unit": "kWh"}
    assert kwh(converted([header, *(f"{day},{cells}" for day, cells in days)], **flags)) == {"mains": 304.5}
    rows = [f"E0000,{day},{cells}" for day, cells in days]
    rows += [f"G0000,{day},{500 + 2 * n},{2 + n % 2 / 10},," for n, (day, _) in enumerate(days)]
    assert kwh(converted([f"meternummer,{header}", *rows], **flags | {"mains": "E0000 usage*"})) == {"mains": 304.5}


@pytest.mark.parametrize("header", ["DateTime,Device ID,Name,Avg Wattage,kWh", "Time,Serial,Device,Mean W,kWh"])
def test_two_devices_of_one_name_stay_two(converted, kwh, header):
    devices = [("mains", "Total Usage", 700), ("bb", "Fridge", 50), ("aa", "Fridge", 80)]
    rows = (
        f"{at(60 * n)},{id_},{name},{w + n % 2},{w / 1000 + n % 2 / 1000}"
        for n in range(24)
        for id_, name, w in devices
    )
    table = converted([header, *rows], mains="Total Usage kWh")
    assert kwh(table) == {"mains": 16.812, "fridge": 1.932, "fridge_2": 1.212}


@pytest.mark.parametrize(
    ("heading", "spell"),
    [
        ("Moč P+", lambda n: 4 * wh(n) / 1000),
        ("Znesek", lambda n: round(0.31 * wh(n) / 1000, 3)),
        *(
            (name, lambda n: 20 + n * 7 % 13)
            for name in ("Preis (ct/kWh)", "Hinta snt/kWh", "Kostnad SEK", "Rate (p/kWh)")
        ),
    ],
)
def test_the_mains_in_another_unit_and_its_price_are_no_appliances(converted, kwh, heading, spell):
    rows = (f"{at(15 * n)},{wh(n) / 1000},{spell(n)},{n % 7 / 100}" for n in range(96))
    table = converted([f"Čas,Energija A+,{heading},CT (kWh)", *rows], mains="Energija A+", unit="kWh")
    assert kwh(table) == {"mains": 19.2, "ct": 2.83}


def test_a_bar_in_a_cell_is_no_separator_and_utc_may_end_a_heading(converted):
    table = converted(["HourUTC,Area,Usage W", *(f"{at(60 * n)},BZN|SE3,{wh(n)}" for n in range(9))], timezone="CET")
    assert table.to_numpy().tolist() == [[MAY_14_S + 3600 * n, wh(n)] for n in range(9)]


def test_a_registers_code_is_a_heading_and_no_date(converted, kwh):
    rows = (f"{at(15 * n)};0,{wh(-n)};0" for n in range(96))
    assert kwh(converted(["Zeit;1.8.0 (kWh);2.8.0 (kWh)", *rows], mains="1.8.0*", decimal="comma"))["mains"] == 19.2
