"""How a home has changed since its model was compiled, as the board's own watch tells it."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from math import ceil, log
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.jit import compiled
from micronilm.models.batch import Ints
from micronilm.models.model_file import ModelSource, as_model
from micronilm.table.flows import load_name
from micronilm.table.frames import appliance_names
from micronilm.table.spans import Seconds
from micronilm.table.units import HOUR_S
from nilmcore.limits import MOST_WATTS
from nilmcore.model.watch import CHANGED, DAY_S, DAYS, MOST_WS, SCORE, UNATTENDED, WATCH_FIELDS, watch_parts

_FEWEST_DAYS = 3  # to learn what is usual
_USUAL_DAYS = 14  # of a result that comes with no model
_LIVED_IN_SHARE = 0.6  # of the usual `other`
_MISSED_SHARE = 0.45  # of an unattended appliance's usual day
_UNUSED_SHARE = 0.2  # of the usual day on which any other is used
_STEADY_SHARE = 0.6  # an unattended appliance uses this much of its usual day on nearly every day
_SPELL_S = 4 * HOUR_S  # and runs in nearly every spell of this length
_LEAST_DAY_WS = 2 * DAY_S  # an appliance that uses less is not watched
_LEAST_PATIENCE_DAYS = 10
_FLUKE = 1e-4  # the chance of so many unused days in a row
_NEW_LOAD_WS = 100 * DAY_S  # 2.4 kWh
_NEW_LOAD_WEIGHT = 40  # three days in a week


@dataclass(frozen=True)
class Change:
    appliance: str | None  # that stopped matching; None for something large and new
    since_s: int  # the start of the first odd day
    until_s: int | None = None  # when all was as before again

    def told(self, zone: tzinfo) -> str:
        since, until = (f"{datetime.fromtimestamp(at_s or 0, zone):%Y-%m-%d}" for at_s in (self.since_s, self.until_s))
        if self.until_s is not None:
            what = f"{self.appliance} was hardly seen" if self.appliance else "Something large and unknown was in use"
            return f"{what} from about {since} to {until}."
        if self.appliance:
            what = f"{self.appliance} has hardly been seen since about {since}: it is unused, gone or replaced."
        else:
            what = f"Something large and new has been in use since about {since}."
        return f"{what} To learn the home again, compile the readings from then on (`convert --since {since}`)."


@compiled
def _watch_day(table: Any, limits: Any, watts: Any, other_w: Ints, seconds: int, row: int) -> int:
    """From `row` on. Returns the row that ended a day, or -1."""
    while row < len(other_w):
        if watch_parts(table, limits, watts[row], watts.shape[1], other_w[row], seconds):
            return row
        row += 1
    return -1


class Watcher:
    """Follows answers that come `step_s` apart, an hour at most, from one array to the next."""

    def __init__(self, names: Sequence[str], limits: Any, step_s: int) -> None:
        self._parts = [*names, None]
        self._limits, self._step_s = np.array(limits, np.int32), step_s
        self._table = np.zeros(1 + WATCH_FIELDS * len(self._parts), np.int32)
        self._days_began_s: list[int] = []
        self._is_new_day = True
        self._changes: dict[tuple[str | None, int], Change] = {}

    @property
    def changes(self) -> list[Change]:
        return list(self._changes.values())

    def feed(self, times_s: Seconds, watts: Ints, other_w: Ints) -> None:
        """`watts` is (appliances, readings)."""
        by_row, row = np.ascontiguousarray(watts.T), 0
        while row < len(times_s):
            if self._is_new_day:
                self._days_began_s.append(int(times_s[row]))
            row = _watch_day(self._table, self._limits, by_row, other_w, self._step_s, row) + 1
            self._is_new_day = row > 0
            if not self._is_new_day:
                return
            self._review(int(times_s[row - 1]))

    def _review(self, now_s: int) -> None:
        scores, days = (self._table[field::WATCH_FIELDS] for field in (SCORE, DAYS))
        for key, change in self._changes.items():
            if change.until_s is None and scores[self._parts.index(change.appliance)] < CHANGED:
                self._changes[key] = replace(change, until_s=now_s)
        for part in np.flatnonzero(scores >= CHANGED):
            key = self._parts[part], self._days_began_s[-days[part]]
            self._changes[key] = Change(*key)


def changes_in(rows: pd.DataFrame, step_s: int, model: ModelSource | None = None) -> list[Change]:
    """The changes in a result's `time,<appliances>,other`, as means over steps of an hour at most.

    Steps that were not measured are left out. With no model, the first two weeks (half, at most) say what is usual.
    """
    core = None if model is None else as_model(model).core
    names = core.names if core else appliance_names(rows)
    parts_w = rows[[*map(load_name, names), "other"]].fillna(0).clip(0, MOST_WATTS).round().to_numpy(np.int32).T
    watts, other_w = parts_w[:-1], np.array(parts_w[-1])
    first = 0 if core else min(_USUAL_DAYS * DAY_S // step_s, len(rows) // 2)
    limits = core.limits if core else usual_limits(watts[:, :first], other_w[:first], step_s)
    if limits is None:
        return []
    watcher = Watcher(names, limits, step_s)
    watcher.feed(rows["time"].to_numpy()[first:], watts[:, first:], other_w[first:])
    return watcher.changes


def usual_limits(
    watts: Ints, other_w: Ints, step_s: int, often_missed: Container[int] = ()
) -> NDArray[np.uint32] | None:
    """The watch's limits, from answers for the home as it was. None if they are too few.

    The appliances at the places in `often_missed` may go unseen for weeks, and are watched only if they run unattended.
    """
    other_ws = _totals_ws(other_w, step_s, DAY_S)
    if len(other_ws) < _FEWEST_DAYS:
        return None
    usual_ws = float(np.median(other_ws))
    lived_in = other_ws >= _LIVED_IN_SHARE * usual_ws
    limits = [_LIVED_IN_SHARE * usual_ws]
    for appliance, part_w in enumerate(watts):
        limit_ws, weight = _appliance_limits(part_w, step_s, lived_in)
        limits += [0, 0] if appliance in often_missed and weight < UNATTENDED else [limit_ws, weight]
    limits += [float(np.percentile(other_ws, 95)) + max(usual_ws / 2, _NEW_LOAD_WS), _NEW_LOAD_WEIGHT]
    return np.clip(limits, 0, MOST_WS).astype(np.uint32)


def _appliance_limits(watts: Ints, step_s: int, lived_in: NDArray[np.bool_]) -> list[float]:
    """The energy below which a day is odd, and its weight. Standby is booked even to an appliance that is gone."""
    standby_w = float(np.percentile(watts, 10))
    days_ws, spells_ws = (_totals_ws(watts, step_s, span_s) - standby_w * span_s for span_s in (DAY_S, _SPELL_S))
    usual_ws = float(np.median(days_ws))
    if days_ws.mean() < _LEAST_DAY_WS:
        return [0, 0]
    runs_often = np.mean(spells_ws > usual_ws / 4 * _SPELL_S / DAY_S) > 0.9
    if runs_often and np.percentile(days_ws, 5) > _STEADY_SHARE * usual_ws > 0:
        return [_MISSED_SHARE * (standby_w * DAY_S + usual_ws), UNATTENDED]
    limit_ws = _UNUSED_SHARE * float(np.median(days_ws[days_ws >= days_ws.mean() / 2]))
    unused = days_ws[lived_in] < limit_ws
    longest = np.diff(np.flatnonzero(~unused), prepend=-1, append=len(unused)).max() - 1
    patience = max(_LEAST_PATIENCE_DAYS, 2 * longest, log(_FLUKE) / log((unused.sum() + 1) / (len(unused) + 2)))
    return [standby_w * DAY_S + limit_ws, ceil(CHANGED / patience)]


def _totals_ws(watts: Ints, step_s: int, span_s: int) -> NDArray[np.float64]:
    """The energy of each whole span."""
    rows = round(span_s / step_s)
    return np.asarray(watts[: len(watts) // rows * rows].reshape(-1, rows).mean(axis=1) * span_s)
