"""A price for each stretch of time: its unit, how long it holds, and where there is none."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from micronilm.errors import MicronilmError
from micronilm.importing.timeline import Timeline
from micronilm.reporting.currency import Currency
from micronilm.reporting.price_files import ON_CHANGE, read_prices
from micronilm.table.frames import seconds_of
from micronilm.table.spans import Floats, Spans
from micronilm.table.units import DAY_S, HOUR_S, LATEST_S, QUARTER_S

_LATE_S = 30  # Home Assistant notes the hour's price a moment after the hour
_BLIP_S = 300  # and is without it while it restarts
_UNCHANGED_S = 6 * HOUR_S  # and its price may stay the same this long
_SEASON_S = 20 * DAY_S


@dataclass(frozen=True)
class Prices:
    spans: Spans  # its watts are the prices
    held: Floats  # rows of start and end: where the file lacks rows, and the price before them is held
    currency: Currency
    name: str

    def over(self, times_s: Floats, step_s: int) -> Floats:
        """The mean price from each time, NaN in a hole."""
        return self.spans.means(times_s, step_s).round(9)

    @property
    def keeps_to_quarters(self) -> bool:
        return not (self.spans.starts_s % QUARTER_S).any()


def prices_of(
    source: "Path | str | pd.Series[float]", currency: Currency, unit: str = "", timezone: str | None = None
) -> Prices:
    """A file, FILE:COLUMN, or a Series by time. `unit` is "cents", "MWh" or "kWh", where the source states none."""
    if isinstance(source, pd.Series):
        starts_s, values = seconds_of(source.index.to_series(), timezone), source.to_numpy(np.float64)
        rows = pd.DataFrame({"start": starts_s.astype(np.float64), "end": np.nan, "price": values})
        return _settled(rows, str(source.name or "the prices"), "", currency, unit)
    return _settled(*read_prices(source, timezone), currency, unit)


def _settled(rows: pd.DataFrame, name: str, heading: str, currency: Currency, unit: str) -> Prices:
    rows = rows.dropna(subset="start").sort_values("start", kind="stable")
    late_s = rows["start"] % QUARTER_S
    rows["start"] = (rows["start"] - late_s.where(late_s < _LATE_S, 0)).floordiv(1)
    is_sensor = heading.endswith(ON_CHANGE)
    if not is_sensor and (rows.groupby("start")["price"].nunique() > 1).any():
        raise MicronilmError(
            f"{name} has two prices for one time; keep one tariff and one region, and check --timezone"
        )
    rows = rows.drop_duplicates("start", keep="last")
    rows = rows[rows["price"].notna() | ~(-rows["start"].diff(-1) < _BLIP_S)]
    if not np.isfinite(rows["price"]).any():
        raise MicronilmError(f"{name} has no prices; it needs time,price")
    own = Currency.named_in(heading)
    if own.differs_from(currency):
        raise MicronilmError(f"{name} is in {own.sign} and the tariff in {currency.sign}; give them in one currency")
    currency = currency if currency.sign else own
    values = rows["price"].to_numpy() * _scale_of(rows["price"].dropna(), name, heading, currency, unit)
    starts_s = rows["start"].to_numpy()
    ends_s, held = _ends_and_held(starts_s, rows["end"].to_numpy(), _UNCHANGED_S if is_sensor else 0)
    return Prices(
        Spans(starts_s, ends_s, values),
        held[np.isfinite(values[starts_s.searchsorted(held[:, 0]) - 1])],
        currency,
        name,
    )


def _scale_of(values: "pd.Series[float]", name: str, heading: str, currency: Currency, unit: str) -> float:
    if unit and not re.fullmatch(r"(?i)cents|pence|[km]wh", unit):
        raise MicronilmError(f"{unit!r} is not a unit of prices; give cents, pence, MWh or kWh")
    if scale := currency.scale_in(heading) or currency.scale_in(unit):
        return scale
    usual = float(values.abs().quantile(0.9))
    if usual > (currency if currency.sign else Currency("€")).dearest_kwh:
        raise MicronilmError(
            f"{name} states no unit, and {currency.price(round(usual, 2))} is much for a kWh; "
            "say whether its prices are in cents or by the MWh, with --price-unit cents, MWh or kWh"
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
