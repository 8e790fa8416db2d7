"""`discover --method paper`. One pass learns and tracks; once labels have merged appliances, a second writes rows."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.discovery.labels import LabelMap
from micronilm.discovery.unilm.appliance import Appliance, Trace
from micronilm.discovery.unilm.filters import REACH, Signal, filtered
from micronilm.discovery.unilm.tracker import EVENT_W, Tracker
from micronilm.table.frozen import Mask, restored
from micronilm.table.spans import held_s

_log = logging.getLogger(__name__)

_Times = NDArray[np.int64]

_ALWAYS_ON_SPAN_S = 86_400  # the minimum of all time would stay at zero after one power cut


def disaggregate(chunks: Iterable[pd.DataFrame], period_s: int, *label_maps: LabelMap) -> Iterator[pd.DataFrame]:
    """Rows of `time,mains,<appliances>,always_on,other`. `chunks` is read twice, so it cannot be a generator.

    Rows that a column `frozen` marks are a gap. Of several maps, the one that labels the most energy is taken.
    """
    appliances, always_on = track((chunk[~_frozen_in(chunk)] for chunk in chunks), period_s)
    label_map = max(label_maps, key=lambda one: sum(each.watt_seconds for each in appliances if _label(each, one)))
    columns = _merged_by_label(appliances, label_map)
    totals = np.zeros(3)
    for chunk in chunks:
        frozen = _frozen_in(chunk)
        rows = restored(_booked(chunk[~frozen], columns, always_on), chunk, frozen)
        lengths_s = held_s(rows["time"].to_numpy())
        totals += [rows[name].to_numpy() @ lengths_s for name in ("mains", "always_on", "other")]
        yield rows
    mains, constant, other = totals / max(totals[0], 1)
    _log.info(
        f"UNILM found {len(appliances)} appliances, which their names merged into {len(columns)}. Its energy ratio is "
        f"{mains - constant - other:.1%} ({mains - other:.1%} with always_on): the share of the mains that it "
        "assigned, rightly or wrongly."
    )


def track(chunks: Iterable[pd.DataFrame], period_s: int) -> tuple[list[Appliance], Trace]:
    """The appliance database after the last reading, and the always-on minimum through time."""
    tracker, minimum = Tracker(), _TrailingMinimum()
    for times_s, levels_w in _filtered_pieces(chunks, period_s):
        steps_w = np.diff(levels_w)
        lengths_s = held_s(times_s)
        room_w = levels_w[1:] - minimum.over(times_s[1:], lengths_s[:-1], levels_w[1:])
        gaps = lengths_s[:-1] < np.diff(times_s)
        for at in np.flatnonzero(gaps | (np.abs(steps_w) > EVENT_W)):
            time_s, step_w = int(times_s[at + 1]), round(steps_w[at])
            if gaps[at]:
                tracker.gap(int(times_s[at] + lengths_s[at]))
            elif step_w > 0:
                tracker.rise(time_s, step_w)
            else:
                tracker.fall(time_s, -step_w)
            tracker.fit_under(time_s, room_w[at])
    return tracker.appliances, minimum.trace


def _frozen_in(chunk: pd.DataFrame) -> Mask:
    return chunk["frozen"].to_numpy() if "frozen" in chunk else np.zeros(len(chunk), np.bool_)


def _label(appliance: Appliance, label_map: LabelMap) -> str | None:
    return label_map.label(appliance.power_w.mean, appliance.on_s.mean) if appliance.on_s.count else None


def _merged_by_label(appliances: list[Appliance], label_map: LabelMap) -> dict[str, list[Appliance]]:
    """Appliances that fall in no partition of the map stay apart, as `unknown_<number>`."""
    columns: dict[str, list[Appliance]] = {}
    for number, appliance in enumerate(appliances, 1):
        columns.setdefault(_label(appliance, label_map) or f"unknown_{number}", []).append(appliance)
    return columns


def _filtered_pieces(chunks: Iterable[pd.DataFrame], period_s: int) -> Iterator[tuple[_Times, Signal]]:
    """Each piece begins with the reading before it; the first repeats its own. Chunks overlap by the filters' reach."""
    times_s, mains_w = np.empty(0, np.int64), np.empty(0)
    done = 0
    for chunk in chunks:
        lead = slice(0 if len(times_s) else 1)
        times_s = np.concatenate([times_s, chunk["time"].to_numpy()[lead], chunk["time"]])
        mains_w = np.concatenate([mains_w, chunk["mains"].to_numpy()[lead], chunk["mains"]])
        if len(times_s) > 3 * REACH:
            yield times_s[done:-REACH], filtered(mains_w, period_s)[done:-REACH]
            times_s, mains_w, done = times_s[-2 * REACH :], mains_w[-2 * REACH :], REACH - 1
    if len(times_s):
        yield times_s[done:], filtered(mains_w, period_s)[done:]


class _TrailingMinimum:
    """Over the last day of readings, at whatever rate they came. Gaps take no time."""

    def __init__(self) -> None:
        self._clock_s, self._recent_w = np.empty(0, np.int64), np.empty(0)
        self.trace = Trace()

    def over(self, times_s: _Times, steps_s: _Times, levels_w: Signal) -> NDArray[np.int32]:
        clock_s = np.concatenate([self._clock_s, self._clock_s[-1:].sum() + steps_s.cumsum()])
        recent_w = np.concatenate([self._recent_w, np.rint(levels_w)])
        kept = clock_s.searchsorted(clock_s[-1] - _ALWAYS_ON_SPAN_S)
        self._clock_s, self._recent_w = clock_s[kept:], recent_w[kept:]
        trailing = pd.Series(recent_w, clock_s.astype("datetime64[s]")).rolling(f"{_ALWAYS_ON_SPAN_S}s").min()
        lowest_w = trailing.to_numpy(np.int32)[-len(levels_w) :]
        for at in np.flatnonzero(np.diff(lowest_w, prepend=self.trace.watts[-1])):
            self.trace.change(times_s[at], lowest_w[at])
        return lowest_w


def _booked(chunk: pd.DataFrame, columns: dict[str, list[Appliance]], always_on: Trace) -> pd.DataFrame:
    times_s, mains_w = chunk["time"].to_numpy(), chunk["mains"].to_numpy()
    constant_w = np.minimum(_sampled(always_on, times_s), mains_w)
    watts = np.zeros((len(columns), len(times_s)), np.int32)
    for column_w, merged in zip(watts, columns.values(), strict=True):
        for appliance in merged:
            column_w += _sampled(appliance.trace, times_s)
    # The traces follow the filtered signal; where the reading itself is lower, they all give way in proportion.
    room_w, claimed_w = mains_w - constant_w, watts.sum(axis=0)
    over = np.flatnonzero(claimed_w > room_w)
    watts[:, over] = watts[:, over].astype(np.int64) * room_w[over] // claimed_w[over]
    parts = dict(zip(columns, watts, strict=True))
    other_w = room_w - watts.sum(axis=0, dtype=np.int32)
    return pd.DataFrame({"time": times_s, "mains": mains_w, **parts, "always_on": constant_w, "other": other_w})


def _sampled(trace: Trace, times_s: _Times) -> NDArray[np.int32]:
    changes_s = np.asarray(trace.times_s)
    first, last = np.searchsorted(changes_s, times_s[[0, -1]], side="right") if len(times_s) else (0, 0)
    rows_each = np.diff(np.searchsorted(times_s, changes_s[first:last]), prepend=0, append=len(times_s))
    return np.repeat(np.asarray(trace.watts)[first : last + 1], rows_each)
