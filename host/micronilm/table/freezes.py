"""Notices a logger that repeats its last value, and tells that from a home that really is flat.

The mains is frozen once it has held one value for an hour, and for far longer than this meter usually does, unless
that value is the lowest of the last day: a home at rest can be flat, but nothing takes it below its base. Only the
sun does: an import that eases down to 0 W, or is there day after day, may stay until night.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from micronilm.table.units import DAY_S, HOUR_S

Seconds = NDArray[np.int64]
Mask = NDArray[np.bool_]

_SHORTEST_FREEZE_S = HOUR_S
_LONGEST_STEP_S = _SHORTEST_FREEZE_S // 12  # a step counts for no more, so that a gap or a few slow rows are no freeze
_RESTS_IN_A_FREEZE = 3  # a rest is a long hold that was no freeze
_SHORTEST_REST_S = _SHORTEST_FREEZE_S // _RESTS_IN_A_FREEZE
_RESTS_KEPT_S = 7 * DAY_S
_TURNS = 12  # a freeze outlasts this many of the latest changes of direction, which a live meter makes all the time
_FEWEST_HOLDS_KEPT = 200
_LONGEST_SUNSHINE_S = 20 * HOUR_S
_EASED_SHARE = 0.75  # of the standing load, below which an import is on its way to 0 W


@dataclass
class _Freeze:
    first_s: int
    noticed_s: int
    last_s: int


class Freezes:
    """Watches the mains as it arrives, in pieces of any size. A hold is a run of rows with one value."""

    def __init__(self, *, opens_frozen: bool = False, is_sunny: bool = False, is_grid: bool = False) -> None:
        self._opens_frozen, self._is_sunny, self._is_grid = opens_frozen, is_sunny, is_grid
        self._zeros_s = np.empty(0, np.int64)  # when recent holds at 0 W began
        self._found: list[_Freeze] = []
        self._rests: list[tuple[int, int]] = []  # when each ended, and its length
        # Recent holds; the last is still open. `_clock_s` counts time with the long steps cut short.
        self._holds_w, self._began_s = np.empty(0, np.int64), np.empty(0, np.int64)
        self._clock_s = self._last_s = self._open_since_s = 0

    def watch(self, times_s: Seconds, mains_w: NDArray[np.int32]) -> None:
        if not len(times_s):
            return
        if not len(self._holds_w):
            self._holds_w, self._began_s = mains_w[:1].astype(np.int64), np.zeros(1, np.int64)
            self._last_s = self._open_since_s = int(times_s[0])
        # Row 0 is the one before this piece, so the open hold always has a row.
        times_s, mains_w = np.append(self._last_s, times_s), np.append(self._holds_w[-1], mains_w)
        clock_s = self._clock_s + np.diff(times_s, prepend=self._last_s).clip(max=_LONGEST_STEP_S).cumsum()
        changes = np.flatnonzero(mains_w[1:] != mains_w[:-1]) + 1
        lasts = np.append(changes, len(times_s)) - 1
        earlier = len(self._holds_w) - 1
        self._holds_w = np.append(self._holds_w, mains_w[changes])
        self._began_s = np.append(self._began_s, clock_s[changes])
        self._zeros_s = np.append(self._zeros_s, clock_s[changes][mains_w[changes] == 0])
        for new in np.flatnonzero(clock_s[lasts] - self._began_s[earlier:] > _SHORTEST_REST_S):
            began_s, ended_s = self._began_s[earlier + new], clock_s[lasts[new]]
            if ended_s > (due_s := began_s + self._patience_s(earlier + int(new))):
                first_s = times_s[changes[new - 1]] if new else self._open_since_s
                self._note(first_s, times_s[clock_s.searchsorted(int(due_s), "right")], times_s[lasts[new]])
            elif new < len(changes) and self._holds_w[earlier + new] > 0:
                self._rests = [rest for rest in self._rests if rest[0] > ended_s - _RESTS_KEPT_S]
                self._rests.append((ended_s, ended_s - began_s))
        self._clock_s, self._last_s = int(clock_s[-1]), int(times_s[-1])
        self._open_since_s = int(times_s[changes[-1]]) if len(changes) else self._open_since_s
        self._zeros_s = self._zeros_s[self._zeros_s > self._clock_s - _RESTS_KEPT_S]
        oldest = self._oldest_before(len(self._holds_w) - 1)
        self._holds_w, self._began_s = self._holds_w[oldest:], self._began_s[oldest:]

    def among(self, times_s: Seconds, *, live: bool = False) -> Mask:
        """Which of these rows, all watched already, are frozen. If `live`, only from when that could be known."""
        frozen = np.zeros(len(times_s), np.bool_)
        for freeze in self._found:
            since_s = freeze.noticed_s if live else freeze.first_s
            frozen[times_s.searchsorted(since_s) : times_s.searchsorted(freeze.last_s, "right")] = True
        return frozen

    def is_settled(self, time_s: int) -> bool:
        """Whether no later reading can change what `among` says of the rows up to this time."""
        is_noted = bool(self._found) and self._found[-1].first_s == self._open_since_s
        return time_s < self._open_since_s or is_noted or self._patience_s(len(self._holds_w) - 1) == np.inf

    @property
    def stuck_s(self) -> int:
        return sum(freeze.last_s - freeze.first_s for freeze in self._found)

    def _note(self, first_s: int, noticed_s: int, last_s: int) -> None:
        if self._found and self._found[-1].first_s == first_s:
            self._found[-1].last_s = last_s
        else:
            self._found.append(_Freeze(first_s, noticed_s, last_s))

    def _oldest_before(self, hold: int) -> int:
        a_day_ago = int(self._began_s.searchsorted(self._began_s[hold] - DAY_S)) - 1
        return max(0, min(a_day_ago, hold - _FEWEST_HOLDS_KEPT))

    def _patience_s(self, hold: int) -> float:
        """How long this hold may last before it is a freeze, to judge by those before it."""
        if self._is_grid and not self._holds_w[hold]:  # a battery holds it there for days
            return np.inf
        if self._opens_frozen and not self._began_s[hold]:
            return _SHORTEST_FREEZE_S
        recent = slice(self._oldest_before(hold), hold + 1)
        holds_w, began_s = self._holds_w[recent], self._began_s[recent]
        turns = np.flatnonzero(np.diff(holds_w[1:] > holds_w[:-1]))
        if len(turns) < _TURNS or 0 < holds_w[-1] <= holds_w[holds_w > 0].min():
            return np.inf
        lengths_s = np.diff(began_s).clip(max=_SHORTEST_REST_S)
        is_quiet = lengths_s[lengths_s > 2 * _LONGEST_STEP_S].sum() > lengths_s.sum() / 2  # a meter with no noise
        turning_s = DAY_S if is_quiet else lengths_s[turns[-_TURNS] :].sum()
        rests_s = [length_s for ended_s, length_s in self._rests if ended_s > began_s[-1] - _RESTS_KEPT_S]
        least_s = _LONGEST_SUNSHINE_S if self._may_be_sunshine(holds_w, began_s[-1]) else _SHORTEST_FREEZE_S
        return float(max(least_s, turning_s, _RESTS_IN_A_FREEZE * max(rests_s, default=0)))

    def _may_be_sunshine(self, holds_w: NDArray[np.int64], began_s: int) -> bool:
        """Of the last of these holds. Below zero it is an export at its limit."""
        if holds_w[-1]:
            return bool(holds_w[-1] < 0)
        has_eased = holds_w[-2] < _EASED_SHARE * np.quantile(holds_w[:-1], 0.25)
        recurs = ((began_s - _RESTS_KEPT_S < self._zeros_s) & (self._zeros_s < began_s)).any()
        return bool(self._is_sunny or has_eased or recurs)
