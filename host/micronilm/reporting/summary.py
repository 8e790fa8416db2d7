"""One pass over a result gives every figure that the page shows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from micronilm.discovery.home import Home
from micronilm.errors import MicronilmError
from micronilm.reporting.appliances import Appliance, Naming
from micronilm.reporting.run_log import RunLog, Runs
from micronilm.reporting.timeline import LatestDays, Timeline, TimelineBuilder
from micronilm.reporting.truth import Comparison
from micronilm.table.flows import refuse_if_lacks_solar
from micronilm.table.frames import period_of, quantity_of
from micronilm.table.frozen import with_frozen
from micronilm.table.runs import Habit
from micronilm.table.spans import Floats, Spans, spans_of
from micronilm.table.units import HOUR_S, JOULES_PER_KWH, QUARTER_S, Quantity

_MOST_CARDS = 100
_FROZEN = "other"  # as a column of flags on its way to `_series_of`; no appliance has this name
COVERED, MAINS, FIRST_PART = range(3)  # the timeline's series; after the parts come those of `Comparison.add`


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
    """None if readings are too far apart to tell."""
    frozen_hours: float
    """Hours in which the mains was stuck. Their energy is all in `other`."""
    frozen_dates: pd.DatetimeIndex = field(repr=False)
    """The dates that hold those hours. They would pass for a saving, so no rate is taken from them."""
    habits: dict[str, Habit | None] = field(repr=False)
    comparison: pd.DataFrame | None
    """`estimated_kwh`, `measured_kwh` and `error_kwh` for each appliance that has truth."""
    appliances: dict[str, Appliance] = field(repr=False)
    runs: dict[str, Runs] = field(repr=False)
    by_quarter: pd.DataFrame = field(repr=False)
    """kWh in each quarter of an hour that has readings, by the local clock."""
    timeline: Timeline = field(repr=False)
    latest: Timeline = field(repr=False)
    """The timeline's last days, by the minute."""
    timeline_truths: list[str] = field(repr=False)

    @cached_property
    def kwh(self) -> "pd.Series[float]":
        """Energy of the mains and each part."""
        return self.by_day.sum()

    @property
    def sound_hours_by_day(self) -> "pd.Series[float]":
        return self.hours_by_day.mask(self.hours_by_day.index.isin(self.frozen_dates), 0)

    @property
    def hours(self) -> float:
        return float(self.hours_by_day.sum())


def summarize_chunks(
    result: Iterable[pd.DataFrame], zone: tzinfo, truth: Iterable[pd.DataFrame] | None, home: Home | None
) -> Summary:
    chunks = (chunk for chunk in result if len(chunk))
    if (first := next(chunks, None)) is None:
        raise MicronilmError("the result has no readings")
    refuse_if_lacks_solar(first)
    naming = Naming(first, home)
    if len(names := list(naming.appliances)) > _MOST_CARDS:
        raise MicronilmError(f"a report shows at most {_MOST_CARDS} appliances; add up or drop the smallest")
    columns = ["mains", *names, *(["always_on"] if "always_on" in first else [])]
    first_s, period_s = int(first["time"].iloc[0]), period_of(first["time"].to_numpy())
    comparison = None if truth is None else Comparison(truth, names)
    truths = comparison.names if comparison else []
    builder = TimelineBuilder(first_s, period_s, len(columns) + 2 + 2 * len(truths))
    latest = LatestDays(len(columns) + 2 + 2 * len(truths))
    frozen = TimelineBuilder(first_s, QUARTER_S, 1)
    counters = {name: RunLog() for name in names}
    for rows in spans_of(_flagged(naming.applied(chain([first], chunks))), [*columns, _FROZEN]):
        series = _series_of(rows)
        frozen.add(Spans(rows.starts_s, rows.ends_s, rows.watts[-1:]))
        for counter, watts in zip(counters.values(), series[FIRST_PART:], strict=False):
            counter.add(rows.starts_s, rows.ends_s, watts)
        if comparison:
            series = np.vstack([series, comparison.add(rows, series[FIRST_PART:])])
        builder.add(spans := Spans(rows.starts_s, rows.ends_s, series))
        latest.add(spans)

    timeline = builder.finished()
    seconds, watt_seconds = _local_quarters(timeline, [*columns, "other"], zone)
    frozen_s = frozen.finished().sums[0, timeline.coarsened(QUARTER_S).sums[COVERED] > 0]
    clock = pd.DatetimeIndex(seconds.index).tz_localize(None)
    dates, hours = clock.normalize().rename("date"), clock.hour.rename("hour")
    habits = {name: counter.finish() for name, counter in counters.items()}
    return Summary(
        start=pd.Timestamp(first_s, unit="s", tz=zone),
        end=pd.Timestamp(builder.end_s, unit="s", tz=zone),
        period_s=period_s,
        quantity=quantity_of(first),
        by_day=watt_seconds.groupby(dates).sum() / JOULES_PER_KWH,
        hours_by_day=seconds.groupby(dates).sum() / HOUR_S,
        by_hour=watt_seconds.groupby(hours).sum().div(seconds.groupby(hours).sum(), axis=0).reindex(range(24)),
        always_on_w=_always_on_w(seconds, frozen_s, watt_seconds, dates, period_s),
        frozen_hours=float(frozen_s.sum() / HOUR_S),
        frozen_dates=dates[frozen_s > 0].unique(),
        habits=habits,
        comparison=comparison.finish() if comparison else None,
        appliances=naming.appliances,
        runs={name: counters[name].runs(habit) for name, habit in habits.items() if habit},
        by_quarter=watt_seconds.set_axis(clock) / JOULES_PER_KWH,
        timeline=timeline,
        latest=latest.timeline,
        timeline_truths=truths,
    )


def _flagged(chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    return (chunk.assign(**{_FROZEN: frozen}) for chunk, frozen in with_frozen(chunks))


def _series_of(rows: Spans) -> Floats:
    """Rows for COVERED, MAINS, the parts and `other`, which takes what is frozen or what a part does not know."""
    series = np.empty((len(rows.watts) + 1, len(rows.starts_s)))
    series[COVERED] = 1
    np.fmax(rows.watts[:-1], 0, out=series[MAINS:-1])
    series[FIRST_PART:, np.flatnonzero(rows.watts[-1])] = 0
    series[-1] = np.maximum(series[MAINS] - series[FIRST_PART:-1].sum(axis=0), 0)
    return series


def _local_quarters(timeline: Timeline, columns: list[str], zone: tzinfo) -> tuple["pd.Series[float]", pd.DataFrame]:
    """Seconds with readings, and watt-seconds, in each quarter of an hour that has any."""
    quarters = timeline.coarsened(QUARTER_S)
    seen = quarters.sums[COVERED] > 0
    index = pd.to_datetime(quarters.times_s[seen], unit="s", utc=True).tz_convert(zone)
    watt_seconds = pd.DataFrame(quarters.sums[MAINS : MAINS + len(columns), seen].T, index, columns)
    return pd.Series(quarters.sums[COVERED, seen], index), watt_seconds


def _always_on_w(
    seconds: "pd.Series[float]", frozen_s: Floats, watt_seconds: pd.DataFrame, dates: pd.DatetimeIndex, period_s: int
) -> float | None:
    """The result's own column if it has one; otherwise the quietest quarter of an hour on the median day."""
    if "always_on" in watt_seconds:
        return float(watt_seconds["always_on"].sum() / (seconds.sum() - frozen_s.sum()))
    sound = frozen_s == 0
    if period_s > HOUR_S or not sound.any():
        return None
    seconds, watt_seconds, dates = seconds[sound], watt_seconds[sound], dates[sound]
    quietest_w = (watt_seconds["mains"] / seconds).groupby(dates).min()
    # Weighted by coverage, since a day with only an evening's readings never saw the house asleep.
    return float(np.quantile(quietest_w, 0.5, weights=seconds.groupby(dates).sum(), method="inverted_cdf"))
