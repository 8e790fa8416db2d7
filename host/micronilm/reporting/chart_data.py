"""What the page's scripts draw from, packed to fit the page's size limit."""

import base64
import zlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from micronilm.reporting.parts import Breakdown, Part
from micronilm.reporting.summary import COVERED, FIRST_PART, Summary
from micronilm.reporting.supply import MIX, SUN
from micronilm.reporting.timeline import Timeline, next_step_s
from micronilm.table.spans import Floats
from micronilm.table.units import DAY_S, QUARTER_S
from nilmcore.limits import MOST_WATTS

_WHOLE = 10_000  # a step with readings throughout
_CHARTED = (*SUN, *MIX, "exported")
_LATEST_SHARE = 0.2  # of the room for timelines


def chart_data(home: Breakdown) -> dict[str, object]:
    """The series of `days` and `hours` follow the columns of `summary.by_day`: the mains, then the parts.

    In `days` the flows come next. The first of them is the next series of the timelines too, if there are flows.
    """
    summary, supply = home.summary, home.summary.supply
    flows = [name for name in _CHARTED if supply.has(name)] if home.is_sunny or supply.has("from_battery") else []
    kwh = [summary.by_day, home.by_day(supply.flows[flows])]
    days = pd.concat([summary.hours_by_day, *kwh, home.cost_by_day], axis=1).asfreq("D", fill_value=0)
    return {
        "start": summary.start.timestamp(),
        "end": summary.end.timestamp(),
        "period": summary.period_s,
        "offsets": _offset_changes(summary.start, summary.end),
        "frozen": [[start.timestamp(), end.timestamp()] for start, end in summary.frozen],
        "currency": home.bill.tariff.currency.sign if home.days_are_priced else None,
        "series": {"whole": _WHOLE, "covered": COVERED, "firstPart": FIRST_PART},
        "parts": [_for_scripts(part, summary) for part in home.parts],
        "flows": flows,
        "lacksSolar": supply.lacks_solar,
        "solarIsEstimated": supply.is_estimated,
        # Hours with readings, each column's and each flow's kWh, and then each column's cost.
        "days": {"first": days.index[0].timestamp(), "count": len(days), "packed": _packed(days.to_numpy().T, "<f4")},
        "hours": [_rounded(summary.by_hour[name]) for name in summary.by_day],
    }


def timelines(summary: Summary, most_bytes: int) -> list[dict[str, object]]:
    """The whole recording in the finest steps that fit, and then its last days by the minute if those are finer."""
    truths, whole, latest = len(summary.timeline_truths), summary.timeline, summary.latest
    while len(text := _packed(_means(whole, truths), "<u2")) > (1 - _LATEST_SHARE) * most_bytes:
        if whole.step_s == DAY_S:
            break
        whole = whole.coarsened(next_step_s(whole.step_s))
    found = [_described(whole, text)]
    if whole.step_s > latest.step_s >= summary.period_s:
        while len(text := _packed(_means(latest, truths), "<u2")) > _LATEST_SHARE * most_bytes:
            latest = latest.last(latest.sums.shape[1] // 2)
        found.append(_described(latest, text))
    return found


def _described(timeline: Timeline, text: str) -> dict[str, object]:
    return {"origin": timeline.origin_s, "step": timeline.step_s, "steps": timeline.sums.shape[1], "packed": text}


def _for_scripts(part: Part, summary: Summary) -> dict[str, object]:
    name, truths = part.appliance.name, summary.timeline_truths
    found: dict[str, object] = {"name": name, "label": part.appliance.label, "colour": part.colour}
    found |= {"column": part.column, "kwh": part.used.kwh, "runs": _runs_of(part)}
    if summary.comparison is not None and name in summary.comparison.index:
        measured = len(summary.timeline.sums) - 2 * len(truths) + truths.index(name)
        found["truth"] = {"series": measured, "known": measured + len(truths)}
    return found


def _runs_of(part: Part) -> list[dict[str, object]]:
    """Those that its card leads to. The timeline may keep only means that are longer than they are."""
    shown = [(int(run.start.timestamp()), run.duration_s, [round(run.watts)]) for run in part.recent]
    if part.habit:
        typical = part.habit.typical
        others = [run for run in shown if run[0] != typical.start_s]
        shown = [(typical.start_s, typical.duration_s, typical.watts.round().astype(int).tolist()), *others]
    return [{"from": start_s, "to": start_s + duration_s, "watts": watts} for start_s, duration_s, watts in shown]


def _packed(series: Floats, kind: str) -> str:
    """One series after another, deflated."""
    return base64.b64encode(zlib.compress(series.astype(kind).tobytes())).decode()


def _rounded(values: Iterable[float]) -> list[float | None]:
    return [None if np.isnan(value) else round(float(value), 1) for value in values]


def _offset_changes(start: pd.Timestamp, end: pd.Timestamp) -> list[tuple[int, int]]:
    """(from when, seconds ahead of UTC), so that the page keeps the home's time wherever it is opened."""
    times_s = np.arange(int(start.timestamp()) // DAY_S * DAY_S - DAY_S, int(end.timestamp()) + DAY_S, QUARTER_S)
    utc = pd.to_datetime(times_s, unit="s")
    offsets_s = (utc.tz_localize("UTC").tz_convert(start.tz).tz_localize(None) - utc).total_seconds().to_numpy()
    return [(int(times_s[at]), int(offsets_s[at])) for at in np.flatnonzero(np.diff(offsets_s, prepend=np.inf))]


def _means(timeline: Timeline, truths: int) -> Floats:
    """Series of power become mean watts while known; series of seconds known become shares of `_WHOLE`."""
    series = len(timeline.sums)
    known_in = np.full(series, COVERED)
    known_in[series - 2 * truths :] = np.tile(np.arange(series - truths, series), 2)
    means = np.empty_like(timeline.sums)
    for row, known_row in enumerate(known_in):
        if row == known_row:
            means[row] = np.ceil(timeline.sums[row].round() * _WHOLE / timeline.step_s)
        else:
            means[row] = np.rint(timeline.sums[row] / np.maximum(timeline.sums[known_row], 1))
    return np.clip(means, 0, MOST_WATTS, out=means)
