from datetime import UTC, date
from zoneinfo import ZoneInfo

import numpy as np
import openpyxl
import pandas as pd
import pytest

from micronilm import MicronilmError
from micronilm.importing.moves import with_moves

MARCH = 1_709_251_200  # 2024-03-01
TABLE = pd.DataFrame({"time": MARCH + 3600 * np.arange(240), "mains": 900, "plug_1": 10.0, "plug_2": 20.0, "tv": 5.0})
HEAD = "plug,appliance,since,until\n"


def moved(tmp_path, text, zone=UTC):
    (tmp_path / "moves.csv").write_text(text, "utf-8")
    return with_moves(TABLE, tmp_path / "moves.csv", zone)


def hours(column):
    known = np.flatnonzero(column.notna())
    return known[0], known[-1], len(known)


def test_an_appliance_is_known_only_while_a_plug_is_on_it_and_not_on_the_day_of_a_move(tmp_path):
    lines = ["plug_1,fridge,", "plug_1,kettle,2024-03-04", "plug_2,oven,2024-03-01 06:00,2024-03-02 06:00"]
    table = moved(tmp_path, HEAD + "\n".join([*lines, "plug_2,Fridge,2024-03-09 00:00"]))
    assert list(table) == ["time", "mains", "tv", "fridge", "oven", "kettle"]
    assert hours(table["kettle"]) == (96, 239, 144) and hours(table["oven"]) == (6, 29, 24)
    assert table["fridge"].value_counts().to_dict() == {10: 72, 20: 48}


def test_a_list_as_a_spreadsheet_saves_it_with_an_exports_names_and_local_times(tmp_path):
    text = "\ufeffPlug;Appliance;Since;\r\nsensor.plug_2_power; Wäsche ;2024-03-02 01:00;\r\n;;;\r\n"
    assert hours(moved(tmp_path, text, ZoneInfo("Europe/Berlin"))["Wäsche"]) == (24, 239, 216)


@pytest.mark.parametrize(
    "text",
    [
        "Where the plugs were\n\nNote,From,Appliance,Plug\nnew,2024-03-02 06:00,oven,plug_1",
        "plug;appliance;since\nplug_1;oven;02.03.2024 06:00",
        "plug,appliance,since,until\nplug_1,oven,3/2/24 6:00 AM,3/13/24",
        "plug\tappliance\tsince\nplug_1\toven\t2 Mar 2024 06:00",
        "plug;appliance;since\nplug_1;oven;45353,25",
        "plug,appliance,since\nplug_1,oven,2024-03-02T07:00+01:00",
    ],
)
def test_columns_in_any_order_and_dates_as_a_spreadsheet_spells_them(tmp_path, text):
    assert hours(moved(tmp_path, text)["oven"]) == (30, 239, 210)


def test_a_workbook_and_a_time_that_the_clocks_skipped(tmp_path):
    book = openpyxl.Workbook()
    for row in ("plug", "appliance", "since"), ("plug_1", "oven", date(2024, 3, 2)):
        book.active.append(row)
    book.save(tmp_path / "moves.xlsx")
    assert hours(with_moves(TABLE, tmp_path / "moves.xlsx", UTC)["oven"]) == (48, 239, 192)
    with pytest.raises(MicronilmError, match="line 2: .*clocks skipped"):
        moved(tmp_path, HEAD + "plug_1,oven,2024-03-10 02:30", ZoneInfo("America/New_York"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("plug_1,fridge,2024-03-01", "not a list of moves"),
        (HEAD + "plug_9,fridge,", "line 2: the table has no plug called 'plug_9'"),
        (HEAD + "plug_1,fridge,01/03/2024", "write the date '01/03/2024' as"),
        (HEAD + "plug_1,fridge,2025-03-01", "no readings while it is on 'fridge'"),
        (HEAD + "plug_1,TV,", "taken by another column"),
        (HEAD + "plug_1,fridge,,2024-03-08\nplug_1,oven,2024-03-03", "on two appliances at once"),
        (HEAD + "plug_1,fridge,\nplug_2,fridge,2024-03-03", "on two plugs at once"),
    ],
)
def test_a_list_that_cannot_be_right_is_refused(tmp_path, text, message):
    with pytest.raises(MicronilmError, match=message):
        moved(tmp_path, text)
