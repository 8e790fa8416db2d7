"""What a kWh costs or earns at each moment, and the standing charge."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.errors import MicronilmError
from micronilm.reporting.currency import Currency
from micronilm.reporting.prices import Prices, prices_of
from micronilm.reporting.terms import PriceList, Terms, is_amount, terms_in
from micronilm.table.spans import Floats, Seconds
from micronilm.table.units import DAY_S, QUARTER_S
from micronilm.table.wall_clock import to_wall

QUARTERS_A_DAY = DAY_S // QUARTER_S
_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = rf"(?:(\d\d?) ?)?({'|'.join(_MONTHS)})[a-z]*"
_DAY, _TIME = f"({'|'.join(_DAYS)})[a-z]*", r"(\d\d?):(00|15|30|45)"
_WHEN = re.compile(rf"(?:{_DATE}(?: *- *{_DATE})?)? *(?:{_DAY}(?: *- *{_DAY})?)? *(?:{_TIME} *- *{_TIME})? *")
_A_KWH = "the price of one kWh, such as 0.30"
_KWH_IN_A_DAYS_CHARGE = 5  # at the dearest
_KWH_IN_A_SURCHARGE = 0.5


@dataclass(frozen=True)
class Rate:
    """A price for some hours of some days. Hours that pass midnight belong to the weekday on which they begin."""

    when: str
    quarters: tuple[int, ...]  # of the week, from Monday's midnight
    season: tuple[int, int] | None  # its first and last day, as 100 times the month plus the day
    per_kwh: float

    def holds_at(self, wall_s: Seconds) -> NDArray[np.bool_]:
        in_week = (wall_s // QUARTER_S + 3 * QUARTERS_A_DAY) % (7 * QUARTERS_A_DAY)  # 1970 began on a Thursday
        holds = np.isin(in_week, self.quarters)
        if not self.season:
            return holds
        clock, (first, last) = pd.DatetimeIndex(pd.to_datetime(wall_s, unit="s")), self.season
        after, before = 100 * clock.month + clock.day >= first, 100 * clock.month + clock.day <= last
        return np.asarray(holds & (after & before if first <= last else after | before))


@dataclass(frozen=True)
class Schedule:
    """The price of a kWh: the last rate that holds, or else the list's, or else the flat one."""

    flat: float | None = None
    rates: tuple[Rate, ...] = ()
    listed: Prices | None = None

    @property
    def varies(self) -> bool:
        return bool(self.rates or self.listed)

    def over(self, times_s: Seconds, step_s: int, zone: tzinfo) -> tuple[Floats, NDArray[np.intp]]:
        """The price from each time, NaN if there is none; and its place in `bands`."""
        prices, bands = (
            np.full(len(times_s), np.nan if self.flat is None else self.flat),
            np.zeros(len(times_s), np.intp),
        )
        if self.listed:
            listed = self.listed.over(times_s.astype(np.float64), step_s)
            prices, bands = np.where(np.isnan(listed), prices, listed), np.isfinite(listed).astype(np.intp)
        wall_s = to_wall(times_s, zone) if self.rates else times_s
        for band, rate in enumerate(self.rates, 2):
            holds = rate.holds_at(wall_s)
            prices[holds], bands[holds] = rate.per_kwh, band
        return prices, bands

    @property
    def bands(self) -> list[tuple[str, float | None]]:
        """When each holds, in words, and its one price if it has one."""
        rates = [(rate.when, rate.per_kwh) for rate in self.rates]
        return [("at other times" if self.varies else "", self.flat), ("at the listed prices", None), *rates]


@dataclass(frozen=True)
class Tariff:
    buying: Schedule
    selling: Schedule | None = None  # None if no price was given for the export
    standing_charge: float = 0  # a day
    currency: Currency = Currency()
    name: str = ""


def tariff_of(
    price: float | str | None = None,
    currency: str | Currency = "",
    rates: Iterable[str] = (),
    standing_charge: float | str = 0,
    *,
    prices: "PriceList | None" = None,
    price_unit: str = "",
    vat: float = 0,
    surcharge: float | str = 0,
    export_price: "float | PriceList | None" = None,
    name: str = "",
    timezone: str | None = None,
) -> Tariff | None:
    """From `Terms`; None if they hold no price. `timezone` is that of listed times that name none."""
    rates = [rates] if isinstance(rates, str) else list(rates)
    if prices is None and (vat or surcharge):
        raise MicronilmError("VAT and a surcharge are added to a list of prices; give --prices, or the whole --price")
    if price_unit and prices is None and (export_price is None or is_amount(export_price)):
        raise MicronilmError("--price-unit is for a list of prices; give an amount its own unit, as in 24.5c or 85/MWh")
    if price is None and prices is None:
        if rates or standing_charge or export_price is not None:
            raise MicronilmError("a tariff needs the price too: the cost of one kWh at other hours, or --prices")
        return None
    money = currency if isinstance(currency, Currency) else Currency(currency)
    amounts = [price, standing_charge, surcharge, export_price, *(str(rate).partition("=")[2] for rate in rates)]
    money = money.beside([str(amount) for amount in amounts if is_amount(amount)])
    listed = None if prices is None else prices_of(prices, money, price_unit, timezone)
    money = listed.currency if listed else money
    flat = None if price is None else _not_negative(money, price, _A_KWH)
    money = money.where_a_kwh_costs(flat)
    if listed:
        added = money.read(surcharge, "a surcharge on one kWh, such as 0.12", _KWH_IN_A_SURCHARGE)
        listed = _with_taxes(listed, vat, added)
    day = _not_negative(money, standing_charge, "the cost of one day, such as 0.55", _KWH_IN_A_DAYS_CHARGE)
    selling = None if export_price is None else _selling(export_price, money, price_unit, timezone)
    return Tariff(Schedule(flat, tuple(_rate_of(text, money) for text in rates), listed), selling, day, money, name)


def tariffs_of(own: Terms, others: Iterable["Path | str | Terms"] = (), timezone: str | None = None) -> list[Tariff]:
    """The owner's first, if `own` has a price, and then the others: each a TOML file of `Terms`, or the terms."""
    rivals: list[Any] = [others] if isinstance(others, str | Path | Mapping) else list(others)
    tariffs = _in_one_currency(own, rivals, Currency(own.get("currency", "")), timezone)
    if len({*(currencies := [tariff.currency for tariff in tariffs])}) > 1:
        sign = next((each.sign for each in currencies if each.sign), "")  # a later one's tells the first's pence too
        shared = Currency(sign, any(each.is_like_the_euro for each in currencies))
        return _in_one_currency(own, rivals, shared, timezone)
    return tariffs


def _in_one_currency(own: Any, others: list[Any], money: Currency, timezone: str | None) -> list[Tariff]:
    first = tariff_of(**own | {"currency": money}, timezone=timezone)
    tariffs = [replace(first, name=first.name or "Yours")] if first else []
    for other in others:
        is_file = isinstance(other, str | Path)
        name = Path(other).stem if is_file else f"Tariff {len(tariffs) + 1}"
        try:
            terms = terms_in(Path(other)) if is_file else other
            stated = Currency(terms.get("currency", ""))
            if money.sign and stated.sign and not stated.is_also(money):
                raise MicronilmError(f"it is in {stated.sign!r} and another in {money.sign!r}; use one currency")
            currency = replace(money, sign=money.sign or stated.sign)
            tariff = tariff_of(**{"name": name, **terms, "currency": currency}, timezone=timezone)
            if tariff is None:
                raise MicronilmError("it has no price; give it one, as in price = 0.30")
        except MicronilmError as error:
            raise MicronilmError(f"{other if is_file else name}: {error}") from error
        tariffs.append(tariff)
    return tariffs


def _selling(given: "float | PriceList", money: Currency, unit: str, timezone: str | None) -> Schedule:
    if isinstance(given, int | float) or isinstance(given, str) and is_amount(given):
        return Schedule(money.read(given, "what one exported kWh earns, such as 0.15"))
    return Schedule(listed=prices_of(given, money, unit, timezone, is_export=True))


def _with_taxes(listed: Prices, vat: float, surcharge: float) -> Prices:
    if not (vat == 0 or 1 <= vat <= 100):
        raise MicronilmError(f"the VAT is {vat:g}; give it in per cent, such as 25")
    if vat and listed.includes_tax:
        raise MicronilmError(f"{listed.name} includes its tax already; leave out --vat")
    return replace(listed, spans=replace(listed.spans, watts=listed.spans.watts * (1 + vat / 100) + surcharge))


def _not_negative(money: Currency, given: float | str, what: str, kwh_worth: float = 1) -> float:
    if (amount := money.read(given, what, kwh_worth)) < 0:
        raise MicronilmError(f"{given} is below zero; give {what}")
    return amount


def _rate_of(text: str, money: Currency) -> Rate:
    when, _, price = str(text).partition("=")
    found = _WHEN.fullmatch(when.strip().lower().replace("\N{EN DASH}", "-"))
    if not found or not any(found.groups()) or not is_amount(price.strip()):
        raise _unreadable(text)
    first_date, first_month, last_date, last_month, first_name, last_name, *times = found.groups()
    first, end = (4 * int(times[at] or 0) + int(times[at + 1] or 0) // 15 for at in (0, 2))
    dates = int(first_date or 1), int(last_date or (31 if last_month else first_date or 31))
    if max(first, end) > QUARTERS_A_DAY or not 1 <= min(dates) <= max(dates) <= 31:
        raise _unreadable(text)
    first_day, last_day = _DAYS.index(first_name or "mon"), _DAYS.index(last_name or first_name or "sun")
    days = range(first_day, first_day + (last_day - first_day) % len(_DAYS) + 1)
    quarters = range(first, first + ((end - first) % QUARTERS_A_DAY or QUARTERS_A_DAY))
    in_week = ((day * QUARTERS_A_DAY + quarter) % (len(_DAYS) * QUARTERS_A_DAY) for day in days for quarter in quarters)
    months = [100 * (_MONTHS.index(month) + 1) for month in (first_month, last_month or first_month) if month]
    season = (months[0] + dates[0], months[1] + dates[1]) if months else None
    return Rate(when.strip().title().replace("-", "\N{EN DASH}"), tuple(in_week), season, money.read(price, _A_KWH))


def _unreadable(text: str) -> MicronilmError:
    return MicronilmError(
        f"cannot read the rate {text!r}; write it like 00:30-07:30=0.09, sat-sun=0.15 or "
        "'jun-sep mon-fri 16:00-19:00=0.45', with times on the quarter hour"
    )
