"""The bill against sums that are worked out here, and how it is shared out."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from micronilm import MicronilmError, bill, compare_tariffs, summarize
from micronilm.reporting.supply import MIX, SUN

HOURS = pd.date_range("2026-01-05", periods=48, freq="h", tz="UTC")
KILOWATT = pd.Series(1000, HOURS)


def daily_costs(found):
    return found.by_quarter["mains"].resample("D").sum().tolist()


def test_rates_follow_the_local_clock_and_the_later_counts():
    week = pd.Series(1000, pd.date_range("2026-01-05", periods=7 * 96, freq="15min", tz="Asia/Kathmandu"))
    rates = ["23:00-01:00=0.5", "Sat-Sun = 0.25", "sun 23:30-00:15=-1"]
    costs = daily_costs(bill(week, price=1, rates=rates, timezone="Asia/Kathmandu"))
    assert costs == approx([23 - 0.25 * 1.5, 23, 23, 23, 23, 6, 6 - 0.5 * 1.25])


@pytest.mark.parametrize(
    ("rate", "free_hours"),
    [("feb=0", 28 * 24), ("November-March=0", 151 * 24), ("15 jun-2 jul 16:00-18:00=0", 36), ("dec sat-sun=0", 8 * 24)],
)
def test_a_rate_may_have_a_season(rate, free_hours):
    year = pd.Series(1000, pd.date_range("2026-01-01", periods=8760, freq="h", tz="UTC"))
    assert bill(year, price=1, rates=[rate], timezone="UTC").total == approx(8760 - free_hours)


@pytest.mark.parametrize("price", [0.245, "0,245", "£0.245", "24.5p", "24.5 ct/kWh", "245/MWh", "245 EUR/MWh"])
def test_a_price_may_state_its_unit(price):
    assert bill(KILOWATT, price=price, currency="£", standing_charge="50p/day").total == approx(48 * 0.245 + 1)


def test_other_currencies_have_other_sizes():
    assert bill(KILOWATT, price=31, currency="¥").total == bill(KILOWATT, price="31p", currency="p").total == 48 * 31
    assert bill(KILOWATT, price="4/kWh", currency="$").total == approx(48 * 4)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        *(({"rates": [text]}, "cannot read the rate") for text in ("0.1", "=1", "07:10-09:00=1", "25:00-01:00=1")),
        *(({"rates": [text]}, "cannot read the rate") for text in ("mon=nan", "32 jan=1", "winter=1")),
        ({"standing_charge": -1}, "cost of one day"),
        ({"price": None, "standing_charge": 1}, "needs the price too"),
        ({"price": None}, "needs a tariff"),
        ({"price": "cheap"}, "'cheap' is not the price of one kWh"),
        ({"price": 24.5, "currency": "£"}, "too much.*24.5p"),
        ({"rates": ["sun=9"], "currency": "EUR"}, "too much.*9c"),
        ({"standing_charge": 55, "currency": "£"}, "too much.*55p"),
        ({"export_price": 15}, "too much.*15p"),
        ({"vat": 20}, "added to a list of prices"),
        ({"price": 28, "price_unit": "cents"}, "is for a list of prices"),
    ],
)
def test_a_tariff_is_refused(terms, message):
    with pytest.raises(MicronilmError, match=message):
        bill(KILOWATT, **{"price": 0.3, **terms})


SOLAR_HOMES = "ausgrid12 citylearn1 citylearn2 citylearn8 citylearn9 enphase_fr pecan661 shelly_ch slac_solar_home1"


@pytest.mark.parametrize("name", [*SOLAR_HOMES.split(), "slac_home1", "slac_home3", "slac_proxy1", "slac_solar_home3"])
def test_real_homes_bills_are_right_to_the_cent(shared_data, tmp_path, name):
    rows, zone = pd.read_csv(path := shared_data / "solar" / f"{name}.csv.gz"), "America/Los_Angeles"
    step_s = int(rows["time"].diff().median())
    net_kwh = (rows["mains"] - rows["solar"]).to_numpy() * step_s / 3.6e6
    clock = pd.DatetimeIndex(pd.to_datetime(rows["time"], unit="s", utc=True)).tz_convert(zone)
    hours = rows["time"].to_numpy() // 3600 - rows["time"][0] // 3600
    hourly = np.random.default_rng(0).normal(0.2, 0.15, hours[-1] + 1).round(4)
    times_s = rows["time"][0] // 3600 * 3600 + 3600 * np.arange(len(hourly))
    pd.DataFrame({"time": times_s, "price": hourly}).to_csv(tmp_path / "prices.csv", index=False)
    is_peak = clock.month.isin([4, 5, 6, 7, 8, 9]) & (clock.day_of_week < 5) & (clock.hour >= 16) & (clock.hour < 21)
    summary, day = summarize(path, timezone=zone), clock.normalize()
    days = (step_s / (day + pd.DateOffset(days=1) - day).total_seconds()).to_numpy().sum()
    for terms, prices in (
        ({"price": 0.3}, 0.3),
        ({"price": 0.3, "rates": ["apr-sep mon-fri 16:00-21:00=0.55"]}, np.where(is_peak, 0.55, 0.3)),
        ({"prices": tmp_path / "prices.csv"}, hourly[hours]),
    ):
        found = bill(summary, export_price=0.08, standing_charge=0.4, **terms)
        expected = (net_kwh * np.where(net_kwh > 0, prices, 0.08)).sum() + 0.4 * days
        assert found.total == approx(expected, abs=0.001)


def test_the_sun_is_free_and_the_battery_costs_what_charged_it():
    table = pd.DataFrame(
        {
            "mains": [0, 2000, 1000, 1000],
            "solar": [0, 1000, 3000, 0],
            "battery": [-2000, 0, -1000, 1500],
            "oven": [0, 1500, 0, 1000],
        },
        HOURS[:4],
    )
    found = bill(table, price=0.4, rates=["00:00-01:00=0.15"], export_price=0.05, timezone="UTC")
    assert found.summary.flows_kwh[[*SUN, *MIX]].tolist() == approx([4, 2, 1, 1, 2, 1, 1])
    assert found.costs.to_dict() == approx({"oven": 0.75 * 0.4 + 0.2, "other": 0.25 * 0.4})
    assert (found.battery_cost, found.export_credit, found.total) == approx((0.1, 0.075, 0.625))


WATTS = st.integers(0, 5000)
ROW = st.tuples(st.sampled_from([60, 60, 60, 900, 9000]), WATTS, WATTS, st.integers(-3000, 3000), WATTS, WATTS)


@settings(max_examples=40)
@given(st.lists(ROW, min_size=2, max_size=40), st.sampled_from([[], ["battery"], ["solar", "battery"]]))
def test_flows_and_costs_add_up(rows, missing):
    table = pd.DataFrame(rows, columns=["time", "mains", "solar", "battery", "oven", "car"]).drop(columns=missing)
    table = table.assign(time=1_767_571_200 + table["time"].cumsum(), mains=table["mains"] + 10)
    prices = pd.Series(np.cos(np.arange(1300)), 1_767_571_200 + 300 * np.arange(1300))
    found = bill(table, prices=prices, export_price=0.07, standing_charge=0.31, timezone="UTC")
    kwh, used_kwh = found.summary.flows_kwh, found.summary.kwh["mains"]
    charged_kwh = kwh["sun_stored"] + kwh["charged_from_grid"]
    assert (kwh >= -1e-9).all() and kwh["sun_used"] == approx(kwh["from_sun"], abs=1e-6)
    assert kwh["made"] == approx(kwh[list(SUN[1:])].sum()) and used_kwh == approx(kwh[list(MIX)].sum())
    assert kwh["imported"] + kwh["made"] + kwh["discharged"] == approx(used_kwh + kwh["exported"] + charged_kwh)
    assert "battery" not in missing or found.battery_cost == approx(0, abs=1e-9)
    parts, others = found.shares
    assert all(abs(parts[name] - cost) < 0.02 for name, cost in found.costs.items())
    for amounts in [line.amount for line in found.lines], [*parts.values(), *(line.amount for line in others)]:
        assert round(100 * sum(amounts)) == round(100 * found.total)


def test_time_in_which_the_sun_is_not_known_is_not_billed_as_if_it_were_dark():
    table = pd.DataFrame({"mains": 1000, "solar": np.where(HOURS.day == 5, 600, np.nan)}, HOURS)
    found = bill(table, price=1, timezone="UTC")
    assert found.summary.kwh["mains"] == approx(48) and found.total == approx(24 * 0.4)


def test_tariffs_are_compared_as_used_and_moved_over_the_time_that_all_have_prices(tmp_path):
    table = pd.DataFrame({"mains": 100 + (HOURS.hour == 18) * 2000, "dryer": (HOURS.hour == 18) * 2000}, HOURS)
    (tmp_path / "night.toml").write_text('price = "40p"\nrates = ["00:00-06:00=0.1"]\nstanding-charge = 0.5')
    (tmp_path / "spot.toml").write_text('name = "Spot"\nprices = "spot.csv"\nvat = 25\nsurcharge = 0.05')
    pd.Series(0.2, HOURS[:24], name="price").to_csv(tmp_path / "spot.csv", index_label="time")
    offers = compare_tariffs(table, [{"price": 0.25}, tmp_path / "night.toml", tmp_path / "spot.toml"], timezone="UTC")
    assert list(offers.index) == ["Tariff 1", "night", "Spot"] and offers.attrs["days"] == 1
    assert offers.to_numpy() == approx(np.array([[1.1, 1.1], [2.08, 1.48], [1.32, 1.32]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prise = 0.3", "no key 'prise'"),
        ("price = 0.3\nrates = 3", "rates cannot be 3"),
        ("price = 0,3", "not TOML"),
        ("name = 'Free'", "no price"),
        ("price = 0.3\ncurrency = '$'", "one currency"),
    ],
)
def test_a_tariffs_file_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "other.toml").write_text(text)
    with pytest.raises(MicronilmError, match=f"other.toml: .*{message}"):
        compare_tariffs(KILOWATT, [{"price": 0.3, "currency": "€"}, tmp_path / "other.toml"])


@pytest.mark.parametrize(
    "terms",
    [
        {"price": "28p", "rates": ["00:30-05:30=9"]},
        {"price": 0.28, "rates": ["00:30-05:30=9"]},
        {"price": 28, "standing_charge": "55p"},
        {"price": "£24.5"},
    ],
)
def test_pence_and_pounds_are_not_mixed_where_no_currency_is_given(terms):
    with pytest.raises(MicronilmError, match="too much"):
        bill(KILOWATT, **terms)


def test_someone_who_counts_in_pence_throughout_may_say_by_the_kwh():
    assert bill(KILOWATT, price="24/kWh", standing_charge="50/day", currency="p").total == approx(48 * 24 + 100)


def test_tariffs_share_the_currency_that_any_of_them_names_and_one_unit():
    offers = compare_tariffs(
        KILOWATT, [{"price": 0.3}, {"price": 0.2, "currency": "EUR"}, {"price": 1, "currency": "€"}]
    )
    assert offers["as_used"].tolist() == approx([14.4, 9.6, 48])
    for others in [{"price": 0.25, "currency": "£"}], [{"price": "25p"}], [{"price": 0.25}]:
        for tariffs in [{"price": 28}, *others], [*others, {"price": 28}]:
            with pytest.raises(MicronilmError, match="too much"):
                compare_tariffs(KILOWATT, tariffs)


@pytest.mark.parametrize("month", ["2025-03", "2025-10"])
def test_a_day_with_a_clock_change_has_one_standing_charge(month):
    hours = pd.date_range(f"{month}-01", f"{month}-31 23:00", freq="h", tz="Europe/London")
    assert bill(pd.Series(0, hours), price=1, standing_charge=1, timezone="Europe/London").total == approx(31)
