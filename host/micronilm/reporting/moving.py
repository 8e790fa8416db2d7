"""What the loads that can wait would cost, had each run started at the best time of its own day.

That is with hindsight, in steps of a quarter of an hour. A run that is moved into the sun uses what was exported, and
gives up what that earned. The battery is taken to have done just what it did, so what it gave to a run stays.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from micronilm.errors import MicronilmError
from micronilm.reporting.bill import Bill, Mask
from micronilm.reporting.summary import Summary
from micronilm.reporting.tariff import QUARTERS_A_DAY
from micronilm.table.spans import Floats
from micronilm.table.units import DAY_S, HOUR_S, QUARTER_S
from micronilm.table.wall_clock import to_wall

_MOVABLE = ("dishwasher", "washing_machine", "dryer", "water_heater", "car_charger")
_LONGEST_RUN = QUARTERS_A_DAY // 2
_W_PER_KWH_A_QUARTER = 1000 * HOUR_S / QUARTER_S


@dataclass
class Move:
    """Sums over all of one appliance's runs that have prices."""

    runs: int = 0
    kwh: float = 0
    cost: float = 0  # of what they import
    moved_cost: float = 0
    saving: float = 0  # less the export that is given up
    more_sun_kwh: float = 0
    starts: Counter[int] = field(default_factory=Counter)  # of those that moved, as quarters of the local day


def moves_of(bill: Bill, within: Mask | None = None) -> dict[str, Move]:
    """The largest load is moved first, and no two use the same sunshine."""
    summary = bill.summary
    habits = {
        name: habit for name, habit in summary.habits.items() if habit and summary.appliances[name].kind in _MOVABLE
    }
    can_gain = bill.tariff.buying.varies or summary.supply.has("exported")
    if not (habits and can_gain) or summary.period_s > HOUR_S:
        return {}
    days = _Days(bill, bill.is_priced if within is None else within)
    moves = {
        name: days.move(name, habits[name].typical.watts)
        for name in sorted(habits, key=lambda name: -summary.kwh[name])
    }
    return {name: move for name, move in moves.items() if move.runs}


def compared(bills: Sequence[Bill]) -> pd.DataFrame:
    """Each tariff's bill `as_used` and with the loads `moved`, over the `attrs["days"]` that all have prices for."""
    within = np.logical_and.reduce([bill.is_priced for bill in bills])
    if not within.any():
        raise MicronilmError("the tariffs' prices have no time in common; give each the same span")
    totals = np.array([bill.total_in(within) for bill in bills])
    savings = [sum(move.saving for move in moves_of(bill, within).values()) for bill in bills]
    frame = pd.DataFrame({"as_used": totals, "moved": totals - savings}, [bill.tariff.name for bill in bills])
    frame.attrs["days"] = float(bills[0].summary.quarters_seen_s[within].sum() / DAY_S)
    return frame


class _Days:
    """Every quarter of an hour from the first reading to the last, with NaN prices where no run may go."""

    def __init__(self, bill: Bill, within: Mask) -> None:
        self._summary: Summary = bill.summary
        summary, flows = bill.summary, bill.summary.supply.flows
        self._first_s = int(summary.quarters_s[0])
        self._places = (summary.quarters_s - self._first_s) // QUARTER_S
        self._wall_s = to_wall(self._first_s + QUARTER_S * np.arange(self._places[-1] + 1), summary.zone)
        self._dates = np.maximum.accumulate(self._wall_s // DAY_S)
        is_open = within & (summary.supply.known_s > QUARTER_S / 2)
        self._buy, self._sell = (
            self._spread(np.where(is_open, side.prices, np.nan), np.nan) for side in (bill.bought, bill.sold)
        )
        self._imported, self._exported = (self._spread(flows[name].to_numpy(), 0) for name in ("imported", "exported"))

    def move(self, name: str, typical_w: Floats) -> Move:
        own_kwh, move = self._spread(self._summary.by_quarter[name].to_numpy(), 0), Move()
        running_w, most_kwh = float(typical_w @ typical_w / typical_w.sum()), own_kwh.max() * 1.001
        stored_kwh = self._spread(self._summary.supply.from_battery[name].to_numpy(), 0)
        for first, whole_kwh in self._runs_of(name, own_kwh.copy()):
            kwh = (whole_kwh - stored_kwh[first:][: len(whole_kwh)]).clip(min=0)
            own_sun = kwh - self._imported[first:][: len(kwh)].clip(0, kwh)
            self._draw(first, -kwh, -own_sun, own_kwh)
            opening, end = (int(self._dates.searchsorted(self._dates[first], side)) for side in ("left", "right"))
            spare, buy, sell, taken = (  # for each start in that day
                sliding_window_view(each[opening : end + len(kwh) - 1], len(kwh))
                for each in (self._exported, self._buy, self._sell, own_kwh)
            )
            sun = np.minimum(kwh, spare * (kwh * _W_PER_KWH_A_QUARTER / running_w).clip(max=1))  # while it is on
            sun[was := first - opening] = own_sun
            paid = ((kwh - sun) * buy).sum(axis=1)
            costs = (paid + (sun * sell).sum(axis=1)).round(9)
            is_better = (costs < costs[was]) & (taken + kwh <= most_kwh).all(axis=1)
            best = int(np.where(is_better, costs, np.inf).argmin()) if is_better.any() else was
            self._draw(opening + best, kwh, sun[best], own_kwh)
            move.runs += 1
            move.kwh += whole_kwh.sum()
            move.cost += paid[was]
            move.moved_cost += paid[best]
            move.saving += costs[was] - costs[best]
            move.more_sun_kwh += sun[best].sum() - sun[was].sum()
            if best != was:
                move.starts[int(self._wall_s[opening + best] % DAY_S // QUARTER_S)] += 1
        return move

    def _runs_of(self, name: str, left_kwh: Floats) -> Iterator[tuple[int, Floats]]:
        """The first quarter of each run that can move, and its kWh from there. Short runs may share a quarter."""
        runs = self._summary.runs[name]
        for start_s, end_s in zip(runs.starts_s - self._first_s, runs.ends_s - self._first_s, strict=True):
            quarters = slice(int(start_s // QUARTER_S), int(-(-end_s // QUARTER_S)))
            kwh, left_kwh[quarters] = left_kwh[quarters].copy(), 0
            if kwh.any() and len(kwh) <= _LONGEST_RUN and np.isfinite(self._buy[quarters]).all():
                yield quarters.start, kwh

    def _draw(self, first: int, kwh: Floats, from_sun: Floats, own_kwh: Floats) -> None:
        quarters = slice(first, first + len(kwh))
        own_kwh[quarters] += kwh
        self._imported[quarters] += kwh - from_sun
        self._exported[quarters] -= from_sun

    def _spread(self, values: Floats, otherwise: float) -> Floats:
        spread = np.full(len(self._wall_s), otherwise, np.float64)
        spread[self._places] = values
        return spread
