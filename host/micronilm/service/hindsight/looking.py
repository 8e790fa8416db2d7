"""Shows the recogniser the stored days up to some moment. One look takes a few hundredths of a second."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from micronilm.discovery.recogniser.estimating import Estimate, one_look
from micronilm.discovery.recogniser.features import Floats, Sky, shown
from micronilm.discovery.recogniser.recognising import Recognised, Recognition
from micronilm.discovery.recogniser.scales import MINUTES
from micronilm.discovery.recogniser.ticks import Ticks
from micronilm.discovery.recogniser.weights import chosen_weights
from micronilm.discovery.standby import standby_beside
from micronilm.home.kinds import STRANGER
from micronilm.service.history import History
from micronilm.service.stored_minutes import stored_minutes
from micronilm.service.sun import Sun
from micronilm.table.spans import Seconds
from micronilm.table.units import HOUR_S

_UNREAD_TICKS = 64  # at the end of a window, as where a history ends
_FEWEST_MINUTES = 360
_ENOUGH_HINDSIGHT_S = 20 * 60
_MOST_HINDSIGHT_S = 12 * HOUR_S


@dataclass(frozen=True)
class Look:
    until_s: int
    starts_s: Seconds  # of the minutes that were read
    estimate: Estimate
    kinds: list[str]
    had: list[str]  # those that the home has

    @property
    def read_until_s(self) -> int:
        return int(self.starts_s[-1]) + 60

    @property
    def always_on_w(self) -> Floats:
        return self._parts_w[0]

    def watts_of(self, kinds: Sequence[str]) -> Floats:
        return sum((self._parts_w[1][kind] for kind in kinds if kind in self.had), np.zeros_like(self.estimate.use_w))

    def hedged_watts_of(self, kinds: Sequence[str]) -> Floats:
        return np.asarray(self.estimate.watts[:, np.isin(self.kinds, kinds)].sum(axis=1))

    def chance_of(self, kinds: Sequence[str]) -> Floats:
        return np.asarray(self.estimate.chance[:, np.isin(self.kinds, kinds)].sum(axis=1))

    @cached_property
    def _parts_w(self) -> tuple[Floats, dict[str, Floats]]:
        had = [Recognised(kind, 1, self.estimate.running_w[:, self.kinds.index(kind)], []) for kind in self.had]
        always_on_w, appliances = standby_beside(Recognition(had, self.estimate.use_w))
        return always_on_w, {one.kind: one.watts for one in appliances}


class Lookout:
    """A look is None while the history is too short, or another process has it."""

    def __init__(self, history: History, sun: Sun, hints_for: Callable[[list[str]], list[int]]) -> None:
        self.now_s: int | None = None  # the end of the readings that have come
        self.latest: Look | None = None
        self._history, self.sun, self._hints_for, self._weights = history, sun, hints_for, chosen_weights()
        self._earlier: Look | None = None  # for readings that are booked late

    def forget(self) -> None:
        self.latest = self._earlier = None

    def look_now(self) -> Look | None:
        self.latest = self.look_until(self.now_s) if self.now_s else None
        return self.latest

    def look_back_at(self, unix_s: int) -> Look | None:
        """With some hindsight, as far as there is any."""
        now_s = self.now_s or unix_s + _MOST_HINDSIGHT_S
        wanted_s = min(unix_s + _ENOUGH_HINDSIGHT_S, now_s)
        for look in self.latest, self._earlier:
            if look and wanted_s <= look.until_s <= unix_s + _MOST_HINDSIGHT_S:
                return look
        if 0 <= now_s - unix_s < _MOST_HINDSIGHT_S:
            return self.look_now()
        self._earlier = self.look_until(unix_s + _MOST_HINDSIGHT_S)
        return self._earlier

    def look_until(self, until_s: int) -> Look | None:
        panels, weights = self.sun.panels, self._weights
        try:
            hours = self._history.hours_before(until_s, MINUTES.window_ticks // 60)
            minutes = stored_minutes(self._history, hours, signed=bool(panels))
        except sqlite3.Error:
            return None
        if (count := minutes.starts_s.searchsorted(until_s - 60, "right")) < _FEWEST_MINUTES:
            return None
        ticks = Ticks.of(MINUTES, minutes.starts_s[:count], minutes.summary[:, :count])
        first = int(ticks.places[-1]) + 1 + _UNREAD_TICKS - MINUTES.window_ticks
        read, summary = ticks.window(first)
        rows = ticks.places[read] - first
        window = shown(summary, MINUTES, ticks.starts_s[-1] - 60 * rows[-1], panels.sky if panels else Sky())
        hints = np.array(self._hints_for(weights.kinds), np.float32) * (np.array(weights.kinds) != STRANGER)
        on_w = np.array([*weights.on_w.values()], np.float32)
        found = one_look(MINUTES, window, hints, weights.networks[MINUTES], on_w)
        estimate = Estimate(expit(found.log_odds[rows]), found.kinds_w[rows], found.use_w[rows])
        had = [kind for kind, hint in zip(weights.kinds, hints, strict=True) if hint > 0]
        return Look(until_s, ticks.starts_s[read], estimate, weights.kinds, had)
