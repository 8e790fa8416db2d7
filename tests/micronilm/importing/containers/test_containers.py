"""Archives, workbooks and Parquet give what their rows give as CSV."""

import re
from datetime import date, datetime, time, timedelta
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as parquet
import pytest

from micronilm import ConvertOptions, MicronilmError, convert, read_table
from micronilm.importing.loading import as_table

MAY_14_S = 1747180800
UTC = ConvertOptions(timezone="UTC")
WATTS = [100 + 10 * (hour % 3) for hour in range(24)]
DAY = {"time": [MAY_14_S + 3600 * hour for hour in range(24)], "mains": WATTS}
STAMPS = [datetime(2025, 5, 14) + timedelta(hours=hour) for hour in range(24)]
POOLS = []  # a pool must outlive all that was taken from it
READINGS = [["Start", "Usage (kWh)"], *([at, watts / 1000] for at, watts in zip(STAMPS, WATTS, strict=True))]


def workbook(path, **sheets):
    book = openpyxl.Workbook()  # whose first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def zipped(path, members):
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    "rows",
    [
        READINGS,
        [["Date", "Time", "Usage (Wh)"], *([date(2025, 5, 14), time(hour), WATTS[hour]] for hour in range(24))],
        [["Day", *(timedelta(hours=hour + 1) for hour in range(24)), "Total Wh"], [date(2025, 5, 14), *WATTS, 1]],
    ],
)
def test_a_workbook_with_a_cover_sheet(tmp_path, rows):
    path = workbook(tmp_path / "usage.xlsx", About=[["Name", "Nobody"], ["Account", 12]], Usage=rows)
    assert convert(path, UTC).to_dict("list") == DAY


def test_an_archive_joins_its_recordings_and_leaves_out_gas_and_the_rest(tmp_path):
    def usage(stamps, unit):
        return "Start,USAGE,UNITS\n" + "".join(f"{at},{WATTS[at.hour]},{unit}\n" for at in stamps)

    members = {
        "../early.csv": usage(STAMPS[:12], "Wh"),
        "late/usage.xlsx": workbook(tmp_path / "late.xlsx", Usage=READINGS[:1] + READINGS[13:]).read_bytes(),
        "gas.csv": usage(STAMPS, "therms"),
        "readme.txt": "Thank you for 20 years.",
        "__MACOSX/._early.csv": b"\xff\0",
        "bill.pdf": b"\xff\0",
    }
    assert convert(zipped(tmp_path / "usage.zip", members), UTC).to_dict("list") == DAY


def test_a_data_sets_folder_keeps_its_labels_in_an_archive(tmp_path):
    members = {
        "h/labels.dat": "1 mains\n2 fridge\n",
        "h/channel_1.dat": "0 300\n3 310\n",
        "h/channel_2.dat": "0 9\n3 8\n",
    }
    assert list(convert(zipped(tmp_path / "redd.zip", members))) == ["time", "mains", "fridge"]


def test_refusals_name_the_users_file(tmp_path, saved, monkeypatch):
    def refusal(path):
        with pytest.raises(MicronilmError) as caught:
            convert(path)
        return str(caught.value).removeprefix(f"{tmp_path}/")

    assert refusal(zipped(tmp_path / "a.zip", {"b.csv": "unix,x\n0,1\n60,2\n"})).startswith(
        "a.zip/b.csv: 'x' states no"
    )
    assert refusal(zipped(tmp_path / "b.zip", {"c.zip": ""})).startswith("b.zip holds no recording")
    for name, cause in (("c.zip", "unpack"), ("c.xlsx", "open as a spreadsheet"), ("c.parquet", "open as Parquet")):
        assert refusal(saved("time,mains\n0,300\n", name)).startswith(f"{name} does not {cause}")
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ99999"] = 1
    book.save(tmp_path / "far.xlsx")
    assert "reaches ZZ99999, past the limit" in refusal(tmp_path / "far.xlsx")
    monkeypatch.setattr("micronilm.importing.containers.archives.MOST_UNPACKED_BYTES", 10)
    assert refusal(tmp_path / "a.zip").startswith("a.zip passes the limit")


def test_parquet_from_pandas_with_its_times_in_the_index(tmp_path):
    index = pd.DatetimeIndex(STAMPS, tz="UTC").tz_convert("Asia/Kolkata")
    pd.DataFrame({"House (kW)": [watts / 1000 for watts in WATTS]}, index).to_parquet(tmp_path / "in.parquet")
    assert convert(tmp_path / "in.parquet").to_dict("list") == DAY


def test_a_table_comes_through_parquet_unchanged(cli, saved, tmp_path):
    table = saved(["time,mains,'=fridge,quantity", "0,300,80.1,apparent", "8,310,,apparent"])
    cli("convert", table, "-o", tmp_path / "home.parquet")
    again = convert(tmp_path / "home.parquet")
    assert again.equals(convert(table)) and again.attrs == read_table(table).attrs


def spreadsheet(path, more_rows):
    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = row(text("time"), text("mains")) + "".join(row(*map(number, cells)) for cells in pd.DataFrame(DAY).values)
    content = (
        '<office:document-content xmlns:office="o" xmlns:table="t" xmlns:text="x"><office:body><office:spreadsheet>'
        f'<table:table table:name="S">{rows}{more_rows}</table:table></office:spreadsheet></office:body>'
        "</office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped(path, {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_read(tmp_path):
    empty = '<table:table-cell table:number-columns-repeated="999"/>'
    rows = f'<table:table-row table:number-rows-repeated="9000">{empty}</table:table-row>'
    assert convert(spreadsheet(tmp_path / "padded.ods", rows)).to_dict("list") == DAY
    stray = f'<table:table-row>{empty}<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    with pytest.raises(MicronilmError, match="reaches ALL9026.*delete the stray cells"):
        convert(spreadsheet(tmp_path / "stray.ods", rows + stray))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ALL9026"] = 1
    book.save(tmp_path / "far.xlsx")
    with ZipFile(tmp_path / "far.xlsx") as far:
        unsized = {name: re.sub(rb"<dimension [^>]*>", b"", far.read(name)) for name in far.namelist()}
    with pytest.raises(MicronilmError, match="reaches ALL9026"):
        convert(zipped(tmp_path / "unsized.xlsx", unsized))


@pytest.mark.parametrize("store_schema", [True, False])
def test_a_long_note_in_every_row_of_parquet_takes_no_memory(tmp_path, store_schema):
    note = pa.DictionaryArray.from_arrays([0] * 24, ["x" * 2_000_000])
    parquet.write_table(pa.table({**DAY, "note": note}), tmp_path / "note.parquet", store_schema=store_schema)
    usual, counting = pa.default_memory_pool(), pa.proxy_memory_pool(pa.default_memory_pool())
    POOLS.append(counting)
    pa.set_memory_pool(counting)
    try:
        assert read_table(tmp_path / "note.parquet").to_dict("list") == DAY
    finally:
        pa.set_memory_pool(usual)
    assert counting.max_memory() < 20_000_000


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_true_and_false_are_on_and_off(tmp_path, dtype):
    is_on = pd.Series(range(600)) % 100 >= 90
    frame = pd.DataFrame({"time": 60 * is_on.index, "mains": 300 + 2000 * is_on, "oven": is_on.astype(dtype)})
    frame.to_parquet(tmp_path / "home.parquet")
    frame.to_csv(tmp_path / "home.csv", index=False)
    for source in frame, tmp_path / "home.parquet", tmp_path / "home.csv":
        assert as_table(source)["oven"].tolist() == (2000 * is_on).tolist()
