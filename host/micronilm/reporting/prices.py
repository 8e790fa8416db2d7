"""A price for each stretch of time: its unit, how long it holds, and where there is none."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from micronilm.errors import MicronilmError
from micronilm.importing.timeline import Timeline
from micronilm.reporting.currency import Currency
from micronilm.reporting.price_files import PriceRows, read_prices
from micronilm.reporting.terms import PriceList
from micronilm.table.frames import seconds_of
from micronilm.table.spans import Floats, Spans
from micronilm.table.units import DAY_S, HOUR_S, LATEST_S, QUARTER_S

_SHORTEST_PRICE_S = 300
_LATE_S = 60  # Home Assistant may look for a new price only once a minute
_BLIP_S = 300  # and is without it while it restarts
_UNCHANGED_S = 6 * HOUR_S  # and its price may stay the same this long
_DEAREST_ANYWHERE = 500  # a kWh in all but a few currencies, and a MWh in many
_SEASON_S = 20 * DAY_S


@dataclass(frozen=True)
class Prices:
    spans: Spans  # its watts are the prices
    held: Floats  # rows of start and end: where the file lacks rows, and the price before them is held
    currency: Currency
    name: str
    includes_tax: bool

    def over(self, times_s: Floats, step_s: int) -> Floats:
        """The mean price from each time, NaN in a hole."""
        return self.spans.means(times_s, step_s).round(9)

    @property
    def keeps_to_quarters(self) -> bool:
        return not (self.spans.starts_s % QUARTER_S).any()


def prices_of(
    source: PriceList,
    currency: Currency,
    unit: str = "",
    timezone: str | None = None,
    *,
    is_export: bool = False,
) -> Prices:
    """A file, a folder, either with :COLUMN, or a Series by time. `unit` is for a source that states none."""
    if isinstance(source, pd.Series):
        times_s, values = seconds_of(source.index.to_series(), timezone), source.to_numpy(np.float64)
        rows = pd.DataFrame({"start": times_s.astype(np.float64), "end": np.nan, "price": values})
        given = PriceRows(rows, str(source.name or "the prices"))
    else:
        given = source if isinstance(source, PriceRows) else read_prices(source, timezone, is_export=is_export)
    rows, own = _in_order(given), Currency.named_in(given.heading)
    if own.differs_from(currency):
        raise MicronilmError(f"{given.name} is in {own.sign} and the tariff in {currency.sign}; give one currency")
    currency = replace(currency, sign=currency.sign or own.sign)
    usual = float(rows["price"].abs().quantile(0.9))
    scale = _scale_of(usual, given, currency, unit)
    starts_s, prices = rows["start"].to_numpy(), scale * rows["price"].to_numpy()
    ends_s, held = _ends_and_held(starts_s, rows["end"].to_numpy(), _UNCHANGED_S if given.is_sensor else 0)
    held = held[np.isfinite(prices[starts_s.searchsorted(held[:, 0]) - 1])]
    spans = Spans(starts_s, ends_s, prices)
    return Prices(spans, held, currency.where_a_kwh_costs(scale * usual), given.name, given.includes_tax)


def _in_order(given: PriceRows) -> pd.DataFrame:
    rows = given.rows.dropna(subset="start").sort_values("start", kind="stable")
    late_s = rows["start"] % _SHORTEST_PRICE_S
    rows["start"] = (rows["start"] - late_s.where(late_s < _LATE_S, 0)).floordiv(1)
    if not given.is_sensor and (rows.groupby("start")["price"].nunique() > 1).any():
        raise MicronilmError(
            f"{given.name} has two prices for one time; keep one tariff and one region, and check --timezone"
        )
    rows = rows.drop_duplicates("start", keep="last")
    rows = rows[rows["price"].notna() | ~(-rows["start"].diff(-1) < _BLIP_S)]
    if not np.isfinite(rows["price"]).any():
        raise MicronilmError(f"{given.name} has no prices; it needs time,price")
    is_repeat = rows["price"].diff() == 0  # a sensor's is from a restart, and says nothing of how long prices last
    return rows[~is_repeat] if given.is_sensor else rows


def _scale_of(usual: float, given: PriceRows, currency: Currency, unit: str) -> float:
    """A heading that only says "per kWh" may still stand over cents."""
    stated, told = currency.scale_in(given.heading), currency.scale_in(unit)
    if unit and not told:
        raise MicronilmError(f"{unit!r} is not a unit of prices; give cents, pence, öre, MWh or kWh")
    if stated and stated != 1:
        return stated
    is_much = usual > min((currency if currency.sign else Currency("€")).dearest_kwh, _DEAREST_ANYWHERE)
    if told and (is_much or not (stated and Currency.named_in(given.heading).sign)):
        return told
    if is_much:
        raise MicronilmError(
            f"{given.name} {'may be in cents' if stated else 'states no unit'}, and {currency.price(round(usual, 2))} "
            "is much for a kWh; say what its prices are in, with --price-unit cents, MWh or kWh"
        )
    return 1


def _ends_and_held(starts_s: Floats, stated_s: Floats, unchanged_s: int) -> tuple[Floats, Floats]:
    """A price holds until its stated end, or else until the next. The last holds as long as others do."""
    timeline, next_s = Timeline(starts_s, starts_s[-1]), np.append(starts_s[1:], LATEST_S)
    is_stated = stated_s > starts_s
    ends_s = np.where(is_stated, np.minimum(stated_s, next_s), next_s)
    if len(starts_s) < 4 or timeline.step_s >= _SEASON_S:
        return ends_s, np.empty((0, 2))
    steps_s = np.diff(starts_s)
    keeps_a_beat = timeline.is_regular or (steps_s == timeline.step_s).mean() > 0.5 and timeline.step_s <= HOUR_S
    due_s = timeline.ends_s(0) if keeps_a_beat else np.append(next_s[:-1], starts_s[-1] + steps_s.max())
    ends_s[-1] = ends_s[-1] if is_stated[-1] else due_s[-1]
    return ends_s, np.column_stack([due_s, ends_s])[~is_stated & (ends_s - due_s > unchanged_s)]
