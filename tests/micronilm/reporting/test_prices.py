"""Lists of prices, laid out as suppliers and markets give them. The values are made up."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from micronilm import MicronilmError, bill
from micronilm.reporting.bill import Filling

ZONE = "Europe/Stockholm"
HOUR = pd.Timedelta(hours=1)


def hours_of(day):
    return pd.date_range(day, periods=48, freq="h", tz=ZONE)


HOURS = hours_of("2025-10-25")  # the clocks go back in the second night
PRICES = np.round(0.2 + 0.25 * np.sin(np.arange(48)), 4)
KWH = 1 + np.arange(48) % 5


def utc(time):
    return f"{time.tz_convert('UTC'):%Y-%m-%dT%H:%M:%SZ}"


def octopus(at, price):
    pence = {"value_exc_vat": round(price * 100 / 1.05, 3), "value_inc_vat": round(price * 100, 2)}
    return pence | {"valid_from": utc(at), "valid_to": utc(at + HOUR), "payment_method": None}


def tibber(at, price):
    return {"total": price, "energy": price - 0.1, "tax": 0.1, "startsAt": at.isoformat(), "currency": "SEK"}


def nord_pool(at, price):
    start, end = (f"{time:%d.%m.%Y %H:%M:%S}" for time in (at, at + HOUR))
    return {"Delivery Start (CET)": start, "Delivery End (CET)": end, "SE3 Price (EUR)": round(1000 * price, 2)}


def nord_pools_api(at, price):
    return {"deliveryStart": utc(at), "deliveryEnd": utc(at + HOUR), "entryPerArea": {"SE3": round(1000 * price, 2)}}


def history(at, price, entity="sensor.electricity_price"):
    return {"entity_id": entity, "state": price, "last_changed": utc(at + pd.Timedelta(seconds=2))}


def plain(at, price):
    return {"time": int(at.timestamp()), "price": price}


@pytest.fixture
def billed(tmp_path):
    def bill_for(records, name="prices.csv", hours=HOURS, column="", csv=None, **terms):
        path, frame = tmp_path / name, pd.DataFrame(records)
        if name.endswith(".json"):
            path.write_text(json.dumps({"data": {"count": 1, "results": [records]}}))
        elif name.endswith(".xlsx"):
            frame.to_excel(path, index=False)
        else:
            frame.to_csv(path, index=False, **csv or {})
        return bill(pd.Series(1000 * KWH, hours), prices=f"{path}{column}", timezone="UTC", **terms)

    return bill_for


def rows(layout, hours=HOURS):
    return [*map(layout, hours, PRICES.tolist())]


@pytest.mark.parametrize("day", ["2025-10-25", "2025-03-29"])
@pytest.mark.parametrize(
    ("layout", "name", "sign"),
    [
        (plain, "p.csv", ""),
        (octopus, "p.csv", "£"),
        (octopus, "p.json", "£"),
        (tibber, "p.csv", "SEK"),
        (tibber, "p.json", "SEK"),
        (nord_pool, "p.csv", "€"),
        (nord_pool, "p.xlsx", "€"),
        (nord_pools_api, "p.json", ""),
        (history, "p.csv", ""),
        (lambda at, price: {"Start": at.isoformat(), "Unit Rate (p/kWh)": 100 * price, "Cost (p)": 7}, "p.csv", ""),
        (lambda at, price: {"time": utc(at), "price": f"£{price}" if price > 0 else f"(£{-price})"}, "p.csv", "£"),
        (lambda at, price: {"time": utc(at), "price": f"{100 * price:.2f} ct/kWh"}, "p.csv", ""),
        (lambda at, price: {"time": utc(at), "price": f"{abs(price)}{'-' * (price < 0)}"}, "p.csv", ""),
        (lambda at, price: {"Von": utc(at), "Preis [ct/kWh]": 100 * price}, "p.csv", ""),
        (lambda at, price: {"End": utc(at + HOUR), "price": 1000 * price, "Unit": "EUR/MWh"}, "p.csv", "€"),
    ],
)
def test_each_layout_gives_the_same_bill_across_a_clock_change(billed, layout, name, sign, day):
    hours = hours_of(day)
    for records in rows(layout, hours), rows(layout, hours)[::-1]:
        found = billed(records, name, hours)
        assert (found.total, found.holes, found.tariff.currency.sign) == (approx(KWH @ PRICES), [], sign)


def test_decimal_commas_and_an_exports_own_list(billed, tmp_path):
    assert billed(rows(nord_pool), csv={"sep": ";", "decimal": ","}).total == approx(KWH @ PRICES)
    exporting = pd.DataFrame({"grid": np.where(KWH > 3, -1000, 1000)}, HOURS)
    found = bill(exporting, price=0.3, export_price=tmp_path / "prices.csv", timezone="UTC")
    assert found.export_credit == approx(PRICES[KWH > 3].sum())


@pytest.mark.parametrize(("unit", "scale"), [("cents", 100), ("MWh", 1000)])
def test_large_prices_with_no_unit_are_asked_about(billed, unit, scale):
    records = [row | {"price": scale * row["price"]} for row in rows(plain)]
    with pytest.raises(MicronilmError, match="states no unit.*--price-unit"):
        billed(records)
    assert billed(records, price_unit=unit).total == approx(KWH @ PRICES)


def test_one_of_several_series_must_be_named(billed):
    areas = [row | {"SE4 Price (EUR)": 1} for row in rows(nord_pool)]
    sensors = rows(history) + [history(HOURS[0], 9, "sensor.gas_price")]
    for records, column in (areas, ":se3"), (sensors, ":electricity"):
        with pytest.raises(MicronilmError, match="which of .* is the price"):
            billed(records)
        assert billed(records, column=column).total == approx(KWH @ PRICES)


def without(records, hours):
    return [row for hour, row in enumerate(records) if hour not in hours]


@pytest.mark.parametrize(
    ("records", "hours"),
    [
        (without(rows(octopus), range(10, 13)), range(10, 13)),
        (without(rows(plain), range(5)), range(5)),
        (without(rows(plain), range(40, 48)), range(40, 48)),
        ([row | {"state": "unavailable"} if hour == 7 else row for hour, row in enumerate(rows(history))], range(7, 8)),
    ],
)
def test_a_hole_is_named_and_left_out_or_billed_at_the_flat_price(billed, records, hours):
    rest = np.delete(KWH * PRICES, hours).sum()
    for terms, filling, total in ({}, Filling.NONE, rest), ({"price": 1}, Filling.FLAT, rest + KWH[hours].sum()):
        (hole,) = (found := billed(records, **terms)).holes
        assert hole.spans == [(HOURS[hours[0]], HOURS[hours[-1]] + HOUR)] and hole.filling == filling
        assert (found.total, hole.kwh) == approx((total, KWH[hours].sum()))


def test_a_price_holds_until_the_next_but_rows_that_are_missing_are_named(billed):
    held = np.where(np.isin(np.arange(48), [10, 11]), PRICES[9], PRICES)
    (hole,) = (found := billed(without(rows(plain), [10, 11]))).holes
    assert (hole.filling, hole.spans, found.total) == (Filling.HELD, [(HOURS[10], HOURS[12])], approx(KWH @ held))
    seasons = billed([plain(HOURS[0] - 900 * HOUR, 0.2), plain(HOURS[24], 0.3)])
    assert (seasons.total, seasons.holes) == (approx(0.2 * KWH[:24].sum() + 0.3 * KWH[24:].sum()), [])
    assert billed(without(rows(history), [10, 11])).holes == []  # it writes no row for the same price again


def test_prices_that_change_within_a_quarter_hour_meet_their_own_minutes():
    minutes = pd.date_range("2026-01-05", periods=120, freq="min", tz="UTC")
    watts = pd.Series(np.where(minutes.minute % 15 < 5, 6000, 0), minutes)
    assert bill(watts, prices=pd.Series([1, 0, 0] * 8, minutes[::5]), timezone="UTC").total == approx(4)


@pytest.mark.parametrize(
    ("records", "terms", "message"),
    [
        (rows(plain, hours_of("2020-01-01")), {}, "runs from 2019-12-31 to 2020-01-02, and has no price for the"),
        (rows(nord_pool), {"currency": "kr"}, "is in € and the tariff in kr"),
        (rows(plain) + [plain(HOURS[3], 0.9)], {}, "two prices for one time"),
        ([{"time": utc(at), "mains": 300} for at in HOURS], {}, "no column of prices"),
        (rows(plain), {"vat": 0.25}, "per cent"),
        (rows(plain), {"price_unit": "bushel"}, "not a unit of prices"),
    ],
)
def test_refusals(billed, records, terms, message):
    with pytest.raises(MicronilmError, match=message):
        billed(records, **terms)


@pytest.mark.parametrize(
    "layout",
    [
        lambda at, price: {"start": at.isoformat(), "end": (at + HOUR).isoformat(), "value_inc_vat": price},
        lambda at, price: {"start_time": at.isoformat(), "price": price},
        lambda at, price: {"time_start": at.isoformat(), "time_end": (at + HOUR).isoformat(), "SEK_per_kWh": price},
        lambda at, price: {
            "start_timestamp": 1000 * int(at.timestamp()),
            "marketprice": 1e3 * price,
            "unit": "Eur/MWh",
        },
        lambda at, price: history(at + pd.Timedelta(seconds=55), price),
    ],
    ids=["Octopus in Home Assistant", "Tibber in Home Assistant", "in kronor", "in milliseconds", "polled"],
)
def test_more_answers_in_json(billed, layout):
    assert billed(rows(layout), "p.json").total == approx(KWH @ PRICES)


@pytest.mark.parametrize(
    ("heading", "terms"), [("Price per kWh", {"currency": "€"}), ("EUR/kWh", {}), ("price", {"currency": "NOK"})]
)
def test_cents_are_asked_about_under_a_heading_that_only_says_kwh(billed, heading, terms):
    records = [{"time": utc(at), heading: 25 * price} for at, price in zip(HOURS, PRICES, strict=True)]
    with pytest.raises(MicronilmError, match="--price-unit"):
        billed(records, **terms)
    for unit, scale in ("cents", 0.25), ("öre/kWh", 0.25), ("EUR/MWh", 0.025), ("kWh", 25):
        assert billed(records, price_unit=unit, **terms).total == approx(scale * KWH @ PRICES)


def test_a_fixed_price_outlasts_home_assistants_restarts(billed):
    blips = [history(at, "unavailable") for at in HOURS[2:10:2]]
    records = [history(at + pd.Timedelta(minutes=2), 0.25) for at in HOURS[2:10:2]] + [history(HOURS[0], 0.25)]
    assert ((found := billed(records + blips)).total, found.holes) == (approx(0.25 * KWH.sum()), [])


def test_one_file_may_give_the_import_and_the_export(billed, tmp_path):
    billed(
        [{"Period from": utc(at), "Agile Import price (p/kWh)": 30, "Agile Export price (p/kWh)": 9} for at in HOURS]
    )
    exporting, path = pd.DataFrame({"grid": [1000, -1000] * 24}, HOURS), tmp_path / "prices.csv"
    assert bill(exporting, prices=path, export_price=path).total == approx(24 * 0.21)


def test_the_series_that_a_message_offers_can_be_named(billed):
    records = [row | {"payment_method": way} for row in rows(octopus) for way in ("DIRECT_DEBIT", "NON_DIRECT_DEBIT")]
    with pytest.raises(MicronilmError, match=r"as in '.*p\.json:value_inc_vat DIRECT_DEBIT'"):
        billed(records, "p.json")
    for column in ":value_inc_vat DIRECT_DEBIT", ":direct_debit":
        assert billed(records, "p.json", column=column).total == approx(KWH @ PRICES)


def test_a_folder_holds_an_answer_for_each_day_and_they_name_their_currency_once(tmp_path):
    for day in 0, 1:
        answer = {"multiAreaEntries": rows(nord_pools_api)[24 * day :][:24], "currency": "EUR"}
        (tmp_path / f"{day}.json").write_text(json.dumps(answer))
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    assert bill(pd.Series(1000 * KWH, HOURS), prices=f"{tmp_path}:SE3").total == approx(KWH @ PRICES)
    with pytest.raises(MicronilmError, match="is in € and the tariff in kr"):
        bill(pd.Series(1000 * KWH, HOURS), prices=tmp_path, currency="kr")
    (tmp_path / "2.json").write_text(json.dumps(answer | {"currency": "SEK"}))
    with pytest.raises(MicronilmError, match="2.json .* other"):
        bill(pd.Series(1000 * KWH, HOURS), prices=tmp_path)


@pytest.mark.parametrize(
    ("records", "terms", "message"),
    [
        (rows(tibber), {"currency": "NOK"}, "is in SEK and the tariff in NOK"),
        (rows(octopus), {"vat": 5}, "includes its tax"),
        (rows(plain), {"export_price": 15}, "too much"),
        (rows(tibber), {"surcharge": 6}, "too much"),
        ([row | {"price": 9000 * row["price"]} for row in rows(plain)], {"currency": "Kč"}, "--price-unit"),
        ([], {}, r"p\.json has no prices"),
    ],
)
def test_what_would_be_misread_is_refused(billed, records, terms, message):
    with pytest.raises(MicronilmError, match=message):
        billed(records, "p.json", **terms)
