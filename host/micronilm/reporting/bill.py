"""The bill as a supplier works it out, and each part's share of it. All money is reckoned here.

The import is paid for by whatever drew it at the time, and the sun is free. A battery's power costs what was paid in
that month to charge it, spread over all that it gave.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from micronilm.errors import MicronilmError
from micronilm.reporting.currency import in_cents
from micronilm.reporting.summary import Summary
from micronilm.reporting.supply import EXPORTED, IMPORTED
from micronilm.reporting.tariff import Schedule, Tariff
from micronilm.table.spans import Floats
from micronilm.table.units import JOULES_PER_KWH, QUARTER_S
from micronilm.wording import moment

Mask = NDArray[np.bool_]

BATTERY_LINE, EXPORT_LINE, STANDING_LINE = "Battery, sold or still stored", "Exported", "Standing charge"


class Filling(StrEnum):
    """What became of a hole in the prices, in the words of a note."""

    NONE = "is left out of the bill"
    FLAT = "is billed at the flat price"
    HELD = "is billed at the price before"


@dataclass(frozen=True)
class Hole:
    """All the stretches with readings that one list of prices lacks, and that were treated alike."""

    prices: str
    filling: Filling
    spans: list[tuple[pd.Timestamp, pd.Timestamp]]
    seconds: float
    kwh: float


@dataclass(frozen=True)
class Line:
    label: str
    amount: float  # in whole cents, and below zero for a credit
    kwh: float | None = None
    price: float | None = None  # of a kWh, or else of a day
    is_mean: bool = False


@dataclass(frozen=True)
class _Side:
    """The import or the export, for each quarter of an hour that has readings."""

    kwh: Floats  # that has a price
    money: Floats
    prices: Floats
    bands: NDArray[np.intp]


class Bill:
    """`total` is `import_cost - export_credit + standing_cost`, and `import_cost` is `costs.sum() + battery_cost`."""

    def __init__(self, summary: Summary, tariff: Tariff) -> None:
        self.summary, self.tariff = summary, tariff
        self.bought = _side(summary, tariff.buying, IMPORTED)
        self.sold = _side(summary, tariff.selling or Schedule(0), EXPORTED)
        for side, schedule in (self.bought, tariff.buying), (self.sold, tariff.selling):
            if schedule and schedule.listed and not (side.bands == 1).any():
                first, last = (moment(each, summary.zone)[:10] for each in schedule.listed.spans.starts_s[[0, -1]])
                raise MicronilmError(
                    f"{schedule.listed.name} runs from {first} to {last}, and has no price for the readings, from "
                    f"{summary.start:%Y-%m-%d} to {summary.end:%Y-%m-%d}; give the prices of that time"
                )
        self.by_quarter = self._shared_out()
        """What the mains and each part cost in each quarter of an hour."""
        self.costs: pd.Series[float] = self.by_quarter.sum().drop("mains")
        self.import_cost, self.export_credit = float(self.bought.money.sum()), float(self.sold.money.sum())
        self.days = float(summary.quarters_days.sum())
        self.standing_cost = tariff.standing_charge * self.days
        self.total = self.import_cost - self.export_credit + self.standing_cost
        self.battery_cost = self.import_cost - float(self.costs.sum())
        """Of power that charged the battery, and was then exported or not yet used."""

    @property
    def is_priced(self) -> Mask:
        """The quarters of an hour that have both prices."""
        return np.asarray(np.isfinite(self.bought.prices + self.sold.prices))

    @property
    def steady_price(self) -> float:
        """What a kWh costs to a load that never changes."""
        summary, rows = self.summary, np.isfinite(self.bought.prices)
        prices = _share(self.by_quarter["mains"], summary.by_quarter["mains"])
        return float(np.average(prices[rows], weights=summary.quarters_seen_s[rows]))

    @cached_property
    def lines(self) -> list[Line]:
        """The import in each band of prices, the export and the standing charge. They add up to the total's cents."""
        bands = sorted(np.unique(self.bought.bands[self.bought.kwh > 0]), key=lambda band: band == 0)
        lines = [self._import_line(band) for band in bands]
        lines += filter(None, (self._export_line(), self._standing_line()))
        cents = in_cents([line.amount for line in lines], self.total)
        return [replace(line, amount=amount) for line, amount in zip(lines, cents, strict=True)]

    @cached_property
    def shares(self) -> tuple[dict[str, float], list[Line]]:
        """The same cents another way: by each part, and the lines that belong to none."""
        others = [line for line in self.lines if line.label in (EXPORT_LINE, STANDING_LINE)]
        imported = sum(line.amount for line in self.lines if line not in others)
        *parts, battery = in_cents([*self.costs, self.battery_cost], imported)
        stored = [Line(BATTERY_LINE, battery)] if battery else []
        return dict(zip(self.costs.index, parts, strict=True)), stored + others

    @cached_property
    def holes(self) -> list[Hole]:
        sides = (self.tariff.buying, self.bought, "imported"), (self.tariff.selling, self.sold, "exported")
        found = []
        for schedule, side, flow in sides:
            if schedule and (listed := schedule.listed):
                times_s, held = self.summary.quarters_s, listed.held
                is_held = held[:, 0].searchsorted(times_s, "right") > held[:, 1].searchsorted(times_s, "right")
                lacking = Filling.NONE if schedule.flat is None else Filling.FLAT
                for filling, rows in (lacking, side.bands == 0), (Filling.HELD, is_held & (side.bands == 1)):
                    if rows.any():
                        found.append(self._hole(listed.name, filling, rows, flow))
        return found

    def _shared_out(self) -> pd.DataFrame:
        supply = self.summary.supply
        charging = self.bought.money * _share(supply.flows["charged_from_grid"], supply.flows["imported"])
        from_grid = supply.from_grid.to_numpy()
        shares = _share(from_grid, from_grid.sum(axis=1, keepdims=True))
        shares[~shares.any(axis=1), -1] = 1  # an inverter's own draw, with the home at 0 W, is `other`
        clock = pd.DatetimeIndex(supply.flows.index)
        months = pd.factorize(12 * clock.year + clock.month)[0]
        battery_prices = _share(np.bincount(months, charging), np.bincount(months, supply.flows["discharged"]))
        costs = (
            supply.from_battery.mul(battery_prices[months], axis=0) + shares * (self.bought.money - charging)[:, None]
        )
        costs.insert(0, "mains", costs.sum(axis=1))
        return costs

    def _import_line(self, band: int) -> Line:
        (when, price), rows = self.tariff.buying.bands[band], self.bought.bands == band
        kwh, amount = float(self.bought.kwh[rows].sum()), float(self.bought.money[rows].sum())
        return Line(
            f"Imported {when}".strip(), amount, kwh, round(amount / kwh, 3) if price is None else price, price is None
        )

    def _export_line(self) -> Line | None:
        selling, kwh = self.tariff.selling, float(self.sold.kwh.sum())
        if not (selling and kwh):
            return None
        price = round(self.export_credit / kwh, 3) if selling.flat is None else selling.flat
        return Line(EXPORT_LINE, -self.export_credit, kwh, price, selling.flat is None)

    def _standing_line(self) -> Line | None:
        charge = self.tariff.standing_charge
        return Line(STANDING_LINE, self.standing_cost, price=charge) if charge else None

    def _hole(self, prices: str, filling: Filling, rows: Mask, flow: str) -> Hole:
        summary = self.summary
        edges = np.flatnonzero(np.diff(rows, prepend=False, append=False)).reshape(-1, 2)
        spans_s = summary.quarters_s[edges - (0, 1)] + (0, QUARTER_S)
        spans = [(summary.at(first_s), summary.at(end_s)) for first_s, end_s in spans_s]
        kwh = float(summary.supply.flows[flow].to_numpy()[rows].sum())
        return Hole(prices, filling, spans, float(summary.quarters_seen_s[rows].sum()), kwh)

    def total_in(self, quarters: Mask) -> float:
        days = self.summary.quarters_days[quarters].sum()
        return float((self.bought.money - self.sold.money)[quarters].sum() + self.tariff.standing_charge * days)


def _side(summary: Summary, schedule: Schedule, series: int) -> _Side:
    prices, bands = schedule.over(summary.quarters_s, QUARTER_S, summary.zone)
    is_finer = schedule.listed is not None and not schedule.listed.keeps_to_quarters
    line = summary.supply.metered if is_finer else summary.supply.metered.coarsened(QUARTER_S)
    quarters = (summary.quarters_s.searchsorted(line.times_s, "right") - 1).clip(min=0)
    step_prices = prices[quarters]
    if is_finer:  # though a hole is always whole quarters
        finer, _ = schedule.over(line.times_s, line.step_s, summary.zone)
        step_prices = np.where(np.isnan(finer + step_prices), step_prices, finer)
    kwh = np.where(np.isnan(step_prices), 0, line.sums[series] / JOULES_PER_KWH)
    sums = [np.bincount(quarters, each, len(prices)) for each in (kwh, kwh * np.nan_to_num(step_prices))]
    return _Side(sums[0].astype(np.float64), sums[1].astype(np.float64), prices, bands)


def _share(part: ArrayLike, whole: ArrayLike) -> Floats:
    """0 of nothing."""
    part, whole = np.asarray(part), np.asarray(whole)
    return np.asarray(np.where(whole > 1e-9, part / np.maximum(whole, 1e-9), 0))
