"""The parts of the mains as the page lists them: each with its energy, its cost, its year and its habits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from micronilm.reporting.appliances import Appliance, Basis
from micronilm.reporting.bill import BATTERY_LINE, EXPORT_LINE, STANDING_LINE, Bill
from micronilm.reporting.changes import changes_of
from micronilm.reporting.summary import Summary
from micronilm.reporting.tariff import Schedule, Tariff
from micronilm.reporting.yearly import DAYS_A_YEAR, Year, has_stopped, is_seasonal, year_of
from micronilm.table.habits import Habit
from micronilm.table.spans import Floats
from micronilm.table.units import HOUR_S, QUARTER_S

_COLOURS = 9  # as many as page.css has and an eye can tell apart; smaller appliances share one more
_MOSTLY_PRICED = 0.99
_RECENT_RUNS = 4
_MOST_COMPANIONS = 2
_MOSTLY, _MOST_USUAL_HOURS = 0.7, 10


@dataclass(frozen=True)
class Amount:
    kwh: float
    cost: float  # 0 with no tariff


@dataclass(frozen=True)
class RecentRun:
    start: pd.Timestamp
    duration_s: int
    watts: float


@dataclass(frozen=True)
class Part:
    appliance: Appliance
    column: int  # in the summary's frames
    colour: str
    used: Amount
    billed: float  # its cost in whole cents, which add up to the bill's
    sun_share: float | None  # of its energy, straight from the panels; None with no panels
    share: float
    yearly: Amount | None
    why_no_year: str
    habit: Habit | None  # None too if the readings are too far apart to show a run
    is_steady: bool
    has_stopped: bool
    watts_by_hour: Floats
    recent: list[RecentRun]
    companions: dict[str, float]  # label -> the share of this part's runs that come with it

    @property
    def is_seasonal(self) -> bool:
        return is_seasonal(self.appliance)

    @property
    def usual_hours(self) -> tuple[int, int] | None:
        """The shortest stretch of the day that holds most of its energy, if that says anything."""
        running = np.cumsum(np.r_[0, self.watts_by_hour, self.watts_by_hour])
        for hours in range(1, _MOST_USUAL_HOURS + 1):
            held = running[hours : hours + 24] - running[:24]
            if held.max() >= _MOSTLY * running[24] > 0:
                return int(held.argmax()), int(held.argmax() + hours) % 24
        return None

    @property
    def peak_hour(self) -> int | None:
        """None if no hour stands out."""
        return int(self.watts_by_hour.argmax()) if self.watts_by_hour.max() > 2 * self.watts_by_hour.mean() else None


class Breakdown:
    """A summary, and its bill if there is a tariff. The parts stand in order of cost, or else of energy."""

    def __init__(self, summary: Summary, tariff: Tariff | None) -> None:
        self.summary, self.tariff = summary, tariff
        self.bill = Bill(summary, tariff or Tariff(Schedule(0)))
        self.changes = changes_of(summary)
        self._stopped = {change.name for change in self.changes if change.name}
        self._stopped |= {name for name in summary.runs if has_stopped(summary, name)}
        self.year = year_of(summary, self._stopped)
        self.cost_by_day = self.by_day(self.bill.by_quarter)
        self._used = _amounts(summary.kwh, self.cost_by_day.sum())
        self._yearly = self._amounts_in(self.year) if self.year else {}
        self.used, self.yearly = self._used["mains"], self._yearly.get("mains")
        ranked = sorted(summary.by_day.columns[1:], key=lambda name: (-self._used[name].cost, -self._used[name].kwh))
        appliances = [name for name in ranked if name in summary.appliances]
        colours = {name: f"colour-{rank}" if rank < _COLOURS else "small" for rank, name in enumerate(appliances)}
        if ranked == ["other"]:  # it is all that the charts have to show
            colours["other"] = "colour-0"
        self.parts = [self._part(name, colours.get(name, name)) for name in ranked]

    @property
    def is_sunny(self) -> bool:
        return self.summary.supply.has("made") or self.summary.supply.has("exported")

    @property
    def days_are_priced(self) -> bool:
        """Otherwise a hole in the prices would pass for a saving."""
        return bool(self.tariff and np.isfinite(self.bill.bought.prices).mean() > _MOSTLY_PRICED)

    @property
    def year_is_priced(self) -> bool:
        """A part of a year says nothing of the others' sunshine or prices."""
        if not (self.tariff and self.year):
            return False
        return self.year.is_whole or not (self.is_sunny or any(rate.season for rate in self.tariff.buying.rates))

    @cached_property
    def yearly_lines(self) -> dict[str, float]:
        """A year of each of the bill's lines that belongs to no part."""
        bill, year = self.bill, self.year
        if not year:
            return {}
        charging = bill.bought.money - bill.by_quarter["mains"].to_numpy()
        sides = {BATTERY_LINE: (charging, bill.bought), EXPORT_LINE: (-bill.sold.money, bill.sold)}
        lines = {
            label: self._year_of(year, money) * self._year_of(year, self.summary.quarters_seen_s) / priced_s
            for label, (money, side) in sides.items()
            if (priced_s := self._year_of(year, self.summary.supply.known_s * np.isfinite(side.prices)))
        }
        return lines | {STANDING_LINE: DAYS_A_YEAR * bill.tariff.standing_charge}

    def by_day(self, by_quarter: pd.DataFrame) -> pd.DataFrame:
        return by_quarter.groupby(pd.DatetimeIndex(self.summary.by_quarter.index).normalize()).sum()

    def _year_of(self, year: Year, by_quarter: Floats) -> float:
        return float(self.by_day(pd.DataFrame(by_quarter))[0] @ year.weights)

    def _amounts_in(self, year: Year) -> dict[str, Amount]:
        """Energy that has no price is taken at each part's mean price."""
        summary, kwh = self.summary, year.of(self.summary.by_day)
        priced = np.isfinite(self.bill.bought.prices) * summary.supply.known_s / summary.quarters_seen_s
        priced_kwh = year.of(self.by_day(summary.by_quarter.mul(priced, axis=0)))
        costs = year.of(self.cost_by_day) * (kwh / priced_kwh.where(priced_kwh > 0)).fillna(0)
        costs["mains"] = costs.drop("mains").sum()
        return _amounts(kwh, costs)

    def _part(self, name: str, colour: str) -> Part:
        summary, used = self.summary, self._used[name]
        appliance = summary.appliances.get(name) or Appliance(name, Basis.ESTIMATED, title=_title_of(summary, name))
        habit = summary.habits.get(name) if summary.period_s <= QUARTER_S else None
        is_steady = habit is not None and habit.running_s > 0.9 * summary.hours * HOUR_S
        needs_clues = habit is not None and not is_steady and appliance.basis in (Basis.UNKNOWN, Basis.GUESSED)
        drawn_kwh = float(summary.supply.from_grid[name].sum() + summary.supply.from_battery[name].sum())
        known_kwh = float(summary.by_quarter[name] @ (summary.supply.known_s / summary.quarters_seen_s))
        return Part(
            appliance=appliance,
            column=list(summary.by_day).index(name),
            colour=colour,
            used=used,
            billed=self.bill.shares[0][name],
            sun_share=max(0, 1 - drawn_kwh / known_kwh) if known_kwh and summary.supply.has("made") else None,
            share=used.kwh / self.used.kwh if self.used.kwh else 0,
            yearly=self._yearly.get(name),
            why_no_year=self.year.left_out.get(name, "") if self.year else "",
            habit=habit,
            is_steady=is_steady,
            has_stopped=name in self._stopped,
            watts_by_hour=summary.by_hour[name].fillna(0).to_numpy(),
            recent=_recent_runs(summary, name) if needs_clues else [],
            companions=_companions(summary, name) if needs_clues else {},
        )


def _title_of(summary: Summary, name: str) -> str:
    """Slow readings cannot tell what is always on from a fridge that is mostly on."""
    return "Base load" if name == "always_on" and summary.always_on_w is None else ""


def _amounts(kwh: "pd.Series[float]", costs: "pd.Series[float]") -> dict[str, Amount]:
    return {name: Amount(float(kwh[name]), float(costs[name])) for name in kwh.index}


def _recent_runs(summary: Summary, name: str) -> list[RecentRun]:
    runs = summary.runs[name]
    latest = zip(
        *(values[: -_RECENT_RUNS - 1 : -1] for values in (runs.starts_s, runs.ends_s, runs.joules)), strict=True
    )
    return [RecentRun(summary.at(start), int(end - start), joules / (end - start)) for start, end, joules in latest]


def _companions(summary: Summary, name: str) -> dict[str, float]:
    shares = {other: summary.runs[name].share_with(runs) for other, runs in summary.runs.items() if other != name}
    closest = sorted(filter(shares.get, shares), key=lambda other: -shares[other])[:_MOST_COMPANIONS]
    return {summary.appliances[other].label: shares[other] for other in closest}
