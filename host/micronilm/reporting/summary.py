"""One pass over a result gives every figure that the page shows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from micronilm.errors import MicronilmError
from micronilm.home.appliances import Home
from micronilm.home.kinds import kind_called
from micronilm.reporting.appliances import Appliance, Naming
from micronilm.reporting.run_log import RunLog, Runs
from micronilm.reporting.supply import Supply, SupplyBuilder, all_imported
from micronilm.reporting.timeline import LatestDays, Timeline, TimelineBuilder
from micronilm.reporting.truth import Comparison
from micronilm.table.flows import GRID, carried_names
from micronilm.table.frames import period_of, quantity_of
from micronilm.table.frozen import with_frozen
from micronilm.table.habits import Habit
from micronilm.table.plausible import NOTHING_W
from micronilm.table.spans import Floats, Seconds, Spans, spans_of
from micronilm.table.units import HOUR_S, JOULES_PER_KWH, QUARTER_S, Quantity

_MOST_CARDS = 100
_FROZEN = "other"  # as a column of flags on its way to `_series_of`; no appliance has this name
COVERED, MAINS, FIRST_PART = range(3)  # the timeline's series; after the parts, panels' and `Comparison.add`'s


@dataclass(frozen=True)
class Summary:
    """The parts of the mains are the appliances, `always_on` if the result has it, and `other`."""

    start: pd.Timestamp
    end: pd.Timestamp
    period_s: int
    quantity: Quantity
    by_day: pd.DataFrame
    """kWh of the mains and each part on each local date."""
    hours_by_day: "pd.Series[float]"
    """Hours with readings on each local date."""
    by_hour: pd.DataFrame
    """Mean watts in each local hour of the day, NaN for an hour that has no readings."""
    always_on_w: float | None
    """None if readings are too far apart to tell, or the sun hides it."""
    frozen: list[tuple[pd.Timestamp, pd.Timestamp]]
    """From when to when the mains was stuck. That time is a gap."""
    habits: dict[str, Habit | None] = field(repr=False)
    comparison: pd.DataFrame | None
    """`estimated_kwh`, `measured_kwh` and `error_kwh` for each appliance that has truth."""
    appliances: dict[str, Appliance] = field(repr=False)
    runs: dict[str, Runs] = field(repr=False)
    by_quarter: pd.DataFrame = field(repr=False)
    """kWh in each quarter of an hour that has readings, by the local clock."""
    quarters_s: Seconds = field(repr=False)
    """When each of those begins."""
    quarters_seen_s: Floats = field(repr=False)
    supply: Supply = field(repr=False)
    timeline: Timeline = field(repr=False)
    latest: Timeline = field(repr=False)
    """The timeline's last days, by the minute."""
    timeline_truths: list[str] = field(repr=False)

    @cached_property
    def kwh(self) -> "pd.Series[float]":
        """Energy of the mains and each part."""
        return self.by_day.sum()

    @property
    def flows_kwh(self) -> "pd.Series[float]":
        """What was `imported` and `exported`; `made`, as `sun_used`, `sun_stored` and `sun_exported`; and more."""
        return self.supply.kwh

    @property
    def frozen_hours(self) -> float:
        return sum((end - start).total_seconds() for start, end in self.frozen) / HOUR_S

    @cached_property
    def quarters_days(self) -> Floats:
        """The share of its date that each quarter's readings cover. A date may have 23 or 25 hours."""
        dates = pd.DatetimeIndex(self.by_quarter.index).normalize()
        first, end = (
            each.tz_localize(self.zone, ambiguous=np.ones(len(dates), bool), nonexistent="shift_forward")
            for each in (dates, dates + pd.Timedelta(days=1))
        )
        return np.asarray(self.quarters_seen_s / (end - first).total_seconds())

    @property
    def zone(self) -> tzinfo:
        return self.start.tz or UTC

    def at(self, time_s: float) -> pd.Timestamp:
        return pd.Timestamp(int(time_s), unit="s", tz=self.zone)

    @property
    def hours(self) -> float:
        return float(self.hours_by_day.sum())


def summarize_chunks(
    result: Iterable[pd.DataFrame], zone: tzinfo, truth: Iterable[pd.DataFrame] | None, home: Home | None
) -> Summary:
    chunks = (chunk for chunk in result if len(chunk))
    if (first := next(chunks, None)) is None:
        raise MicronilmError("the result has no readings")
    naming = Naming(first, home)
    if len(names := list(naming.appliances)) > _MOST_CARDS:
        raise MicronilmError(f"a report shows at most {_MOST_CARDS} appliances; add up or drop the smallest")
    columns = ["mains", *names, *(["always_on"] if "always_on" in first else [])]
    flows = carried_names(first) if GRID in first else []
    first_s, period_s = int(first["time"].iloc[0]), period_of(first["time"].to_numpy())
    comparison = None if truth is None else Comparison(truth, names)
    truths = comparison.names if comparison else []
    series_count = len(columns) + 2 + bool(flows) + 2 * len(truths)
    builder, latest = TimelineBuilder(first_s, period_s, series_count), LatestDays(series_count)
    supplier = SupplyBuilder(first, period_s, [*columns[1:], "other"]) if flows else None
    counters = {name: RunLog(kind_called(name)) for name in names}
    frozen_s: list[list[int]] = []
    for rows in _thawed(naming.applied(chain([first], chunks)), [*columns, *flows], frozen_s):
        series = _series_of(rows.watts[: len(columns)])
        for counter, watts in zip(counters.values(), series[FIRST_PART:], strict=False):
            counter.add(rows.starts_s, rows.ends_s, watts)
        if supplier:
            flows_w = Spans(rows.starts_s, rows.ends_s, rows.watts[len(columns) :])
            series = np.vstack([series, supplier.add(flows_w, series[MAINS], series[FIRST_PART:])])
        if comparison:
            series = np.vstack([series, comparison.add(rows, series[FIRST_PART:])])
        builder.add(spans := Spans(rows.starts_s, rows.ends_s, series))
        latest.add(spans)

    timeline = builder.finished()
    quarters = timeline.coarsened(QUARTER_S)
    seen = quarters.sums[COVERED] > 0
    clock = pd.to_datetime(quarters.times_s[seen], unit="s", utc=True).tz_convert(zone).tz_localize(None)
    seconds = pd.Series(quarters.sums[COVERED, seen], clock)
    watt_seconds = pd.DataFrame(quarters.sums[MAINS : MAINS + len(columns) + 1, seen].T, clock, [*columns, "other"])
    by_quarter, dates, hours = (
        watt_seconds / JOULES_PER_KWH,
        clock.normalize().rename("date"),
        clock.hour.rename("hour"),
    )
    mains = Timeline(timeline.origin_s, timeline.step_s, timeline.sums[MAINS])
    supply = supplier.finished(seen, clock) if supplier else all_imported(by_quarter, seconds.to_numpy(), mains)
    habits = {name: counter.finish() for name, counter in counters.items()}

    def stamp(time_s: int) -> pd.Timestamp:
        return pd.Timestamp(time_s, unit="s", tz=zone)

    return Summary(
        start=stamp(first_s),
        end=stamp(max([builder.end_s, *(end_s for _, end_s in frozen_s[-1:])])),
        period_s=period_s,
        quantity=quantity_of(first),
        by_day=by_quarter.groupby(dates).sum(),
        hours_by_day=seconds.groupby(dates).sum() / HOUR_S,
        by_hour=watt_seconds.groupby(hours).sum().div(seconds.groupby(hours).sum(), axis=0).reindex(range(24)),
        always_on_w=None if period_s > QUARTER_S or supply.lacks_solar else _always_on_w(seconds, watt_seconds, dates),
        frozen=[(stamp(start_s), stamp(end_s)) for start_s, end_s in frozen_s],
        habits=habits,
        comparison=comparison.finish() if comparison else None,
        appliances=naming.appliances,
        runs={name: counters[name].runs(habit) for name, habit in habits.items() if habit},
        by_quarter=by_quarter,
        quarters_s=quarters.times_s[seen],
        quarters_seen_s=seconds.to_numpy(),
        supply=supply,
        timeline=timeline,
        latest=latest.timeline,
        timeline_truths=truths,
    )


def _thawed(chunks: Iterable[pd.DataFrame], columns: list[str], frozen_s: list[list[int]]) -> Iterator[Spans]:
    """These columns without their frozen rows, whose stretches are added to `frozen_s`."""
    flagged = (chunk.assign(**{_FROZEN: frozen}) for chunk, frozen in with_frozen(chunks))
    for rows in spans_of(flagged, [*columns, _FROZEN]):
        is_frozen = rows.watts[-1] > 0
        for first, end in np.flatnonzero(np.diff(is_frozen, prepend=False, append=False)).reshape(-1, 2):
            if not frozen_s or frozen_s[-1][1] < rows.starts_s[first]:
                frozen_s.append([int(rows.starts_s[first]), 0])
            frozen_s[-1][1] = int(rows.ends_s[end - 1])
        if not is_frozen.all():
            live = ~is_frozen if is_frozen.any() else slice(None)
            yield Spans(rows.starts_s[live], rows.ends_s[live], rows.watts[:-1, live])


def _series_of(watts: Floats) -> Floats:
    """Rows for COVERED, MAINS, the parts and `other`, which takes what a part does not know."""
    series = np.empty((len(watts) + 2, watts.shape[1]))
    series[COVERED] = 1
    np.fmax(watts, 0, out=series[MAINS:-1])
    series[-1] = np.maximum(series[MAINS] - series[FIRST_PART:-1].sum(axis=0), 0)
    return series


def _always_on_w(seconds: "pd.Series[float]", watt_seconds: pd.DataFrame, dates: pd.DatetimeIndex) -> float | None:
    """The result's own column if it has one; otherwise the quietest quarter of an hour on the median day."""
    if "always_on" in watt_seconds:
        return float(watt_seconds["always_on"].sum() / seconds.sum())
    quietest_w = (watt_seconds["mains"] / seconds).groupby(dates).min()
    # Weighted by coverage, since a day with only an evening's readings never saw the house asleep.
    usual_w = float(np.quantile(quietest_w, 0.5, weights=seconds.groupby(dates).sum(), method="inverted_cdf"))
    return usual_w if usual_w > NOTHING_W else None
