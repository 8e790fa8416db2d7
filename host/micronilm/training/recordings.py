"""Real homes to learn from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from micronilm.discovery.recogniser.features import SLICE_S, Floats
from micronilm.discovery.recogniser.scales import MINUTES, QUARTERS
from micronilm.discovery.recogniser.ticks import on_the_clock
from micronilm.home.kinds import kind_called, spelled
from micronilm.table.frames import appliance_names, period_of
from micronilm.table.spans import Spans, held_s
from nilmcore.gaps import is_outage

_FROZEN_S = 20 * 60
_MOST_TIMES_THE_MAINS = 1.2  # plugs have false spikes


@dataclass(frozen=True)
class Recording:
    """In slices, on the clock. NaN is not known."""

    first_s: int
    period_s: int
    slice_s: int
    mains_w: Floats
    plugs_w: Mapping[str, Floats]  # by their names, as `spelled`

    @cached_property
    def kinds_w(self) -> Mapping[str, Floats]:
        kinds_w: dict[str, Floats] = {}
        for plug, watts in self.plugs_w.items():
            kind = kind_of(plug)
            kinds_w[kind] = kinds_w.get(kind, 0) + watts
        return kinds_w

    @property
    def read_s(self) -> int:
        return int(np.isfinite(self.mains_w).sum()) * self.slice_s

    def lacking(self, kinds: Iterable[str]) -> "Recording":
        return replace(self, plugs_w={**self.plugs_w, **dict.fromkeys(kinds, np.zeros_like(self.mains_w))})

    @cached_property
    def in_quarters(self) -> "Recording":
        count = QUARTERS.tick_s // self.slice_s
        plugs_w = {plug: means(watts, count) for plug, watts in self.plugs_w.items()}
        period_s = max(self.period_s, QUARTERS.tick_s)
        return Recording(self.first_s, period_s, QUARTERS.tick_s, means(self.mains_w, count), plugs_w)


def kind_of(column: str) -> str:
    """`fridge_2` and `freezer` are fridges. What is of no kind that we know goes by its own name."""
    name = spelled(column).rstrip("0123456789").rstrip("_")
    return kind_called(name) or name


def recording_of(table: pd.DataFrame, *, may_freeze: bool = True) -> Recording:
    """Stretches in which the mains is stuck are left out, and on less evidence than a result would need."""
    times_s = table["time"].to_numpy()
    period_s = period_of(times_s)
    slice_s = max(step_s for step_s in (SLICE_S, MINUTES.tick_s, QUARTERS.tick_s) if step_s <= max(SLICE_S, period_s))
    ends_s = times_s + held_s(times_s)
    ends_s[:-1] = np.where(is_outage(times_s[1:] - ends_s[:-1]), ends_s[:-1], times_s[1:])
    lasts = np.append(np.flatnonzero(times_s[1:] > ends_s[:-1]), -1)
    stretches_s = zip(times_s[np.append(0, lasts[:-1] + 1)] - times_s[0], ends_s[lasts] - times_s[0], strict=True)
    numbers = np.unique(np.concatenate([np.arange(start // slice_s, end // slice_s) for start, end in stretches_s]))
    starts_s = times_s[0] + slice_s * numbers
    places = on_the_clock(starts_s, slice_s)

    def sliced(name: str) -> Floats:
        watts = np.full(places[-1] + 1, np.nan, np.float32)
        watts[places] = Spans(times_s, ends_s, table[name].to_numpy(float)).means(starts_s.astype(float), slice_s)
        return watts

    mains_w = sliced("mains")
    holds = np.cumsum(np.abs(np.diff(mains_w, prepend=0)).round(2) != 0)
    is_frozen = np.bincount(holds)[holds] * slice_s > max(_FROZEN_S, 12 * period_s)
    mains_w[may_freeze & is_frozen & (mains_w > np.nanmin(mains_w))] = np.nan
    most_w = _MOST_TIMES_THE_MAINS * mains_w
    plugs_w = {spelled(name): np.minimum(sliced(name), most_w) for name in appliance_names(table)}
    return Recording(int(times_s[0]), period_s, slice_s, mains_w, plugs_w)


def means(watts: Floats, count: int) -> Floats:
    if count == 1:
        return watts
    return np.asarray(np.resize(watts, (-(-len(watts) // count), count)) @ np.full(count, 1 / count, np.float32))


def held(watts: Floats, count: int) -> Floats:
    return np.repeat(means(watts, count), count)[: len(watts)] if count > 1 else watts
