"""The runs of washes, ovens and cars, from looks that may each revise the last.

The recogniser is sure of a programme once it has seen all of it, and the model knows how this home's begins. So the
model proposes a start, which a look need only find plausible, and the finish is the look's alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from micronilm.service.diary import Diary
from micronilm.service.hindsight.looking import Look
from micronilm.service.shown_runs import Draw
from micronilm.service.told import Run
from micronilm.table.runs import DRAWING_W, PROGRAMME_PAUSE_S, Rules, runs_in
from micronilm.table.units import DAY_S, HOUR_S

# Chances of being on.
_POSSIBLE = 0.3  # from which a minute is part of a run
_SURE = 0.8  # of the minute that ends a run, since the chance lingers after it; and of a run that the model missed
_CONFIRMED = 0.7  # of a run that is over

_PLAUSIBLE_SHARE = 0.1  # of the energy that the model has given to a run
_RULES = Rules(DRAWING_W, 100, PROGRAMME_PAUSE_S)
_OVER_AFTER_S, _QUIET_S = 900, 300  # from the last minute that is sure, and from the last that is possible
_NEWS_S = 30 * 60  # what is found out later is listed, and not told
_BLIND_AFTER_S = HOUR_S  # without readings
_LONGEST_GAP_S = 12 * HOUR_S  # a shorter one is no pause, since the run may have gone on in it


class _Seen(NamedTuple):
    draw: Draw
    chance: float  # its mean, by energy
    is_over: bool


class Programme:
    """One appliance's runs. A finish is final, and the time up to it is never looked at again."""

    def __init__(self, diary: Diary, account: str, now_s: int) -> None:
        self._diary, self._account, self._kinds, self._now_s = diary, account, diary.reviewed[account], now_s

    def review(self, look: Look | None) -> bool:
        """True if there may soon be more to tell."""
        if not look or self._now_s - look.read_until_s > _BLIND_AFTER_S:
            if (run := self._under_way()) and abs(self._now_s - run.until_s) > _BLIND_AFTER_S:
                self._diary.withdraw(run)
            return False
        # An older run than the last is left to the report, or taking it would end the one under way.
        last_s = max((run.since_s for run in self._runs()), default=0)
        seen = [each for each in _runs_in(look, self._kinds, self._settled_until_s()) if each.draw.until_s > last_s]
        for each in seen:
            self._take(each)
        going = next((each.draw for each in seen if not each.is_over), None)
        proposed, run = self._diary.proposed.get(self._account), self._under_way()
        if proposed and proposed.since_s >= self._settled_until_s() and self._is_plausible(proposed, look):
            if not (run and going):
                self._follow(proposed._replace(since_s=min(each.since_s for each in (proposed, going, run) if each)))
        elif run and not going and _has_rested(run, look):
            self._diary.withdraw(run)
        return bool(proposed or run or look.chance_of(self._kinds)[-_OVER_AFTER_S // 60 :].max() >= _POSSIBLE)

    def _take(self, seen: _Seen) -> None:
        known = self._known_as(seen.draw)
        if seen.chance >= (_CONFIRMED if seen.is_over else _SURE):
            run = self._follow(seen.draw, is_over=seen.is_over)
            if seen.is_over:
                self._diary.finish(run, is_news=self._now_s - run.until_s <= _NEWS_S)
        elif known and not known.is_over:
            self._follow(seen.draw)
            if seen.is_over:
                self._diary.withdraw(known)

    def _follow(self, draw: Draw, *, is_over: bool = False) -> Run:
        if run := self._known_as(draw):
            self._diary.go_on(run, self._account, draw, self._kinds)
            return run
        run = self._diary.begin(self._account, draw, self._kinds)
        if not is_over and self._now_s - draw.since_s <= _NEWS_S:
            self._diary.tell_its_start(run)
        return run

    def _known_as(self, draw: Draw) -> Run | None:
        """The run that this is part of, unless that has finished."""
        for run in reversed(self._runs()):
            is_near = draw.since_s < run.until_s + _OVER_AFTER_S and run.since_s < draw.until_s
            if is_near and (run.is_withdrawn or not run.is_over):
                return run
        return None

    def _under_way(self) -> Run | None:
        return next((run for run in self._diary.told.runs if run.account == self._account and not run.is_over), None)

    def _settled_until_s(self) -> int:
        return max((run.until_s + _QUIET_S for run in self._runs() if run.is_over and not run.is_withdrawn), default=0)

    def _runs(self) -> list[Run]:
        """Under any name, less those of a clock that was far ahead."""
        own = (run for run in self._diary.told.runs if run.account == self._account or {*run.kinds} & {*self._kinds})
        return [run for run in own if run.since_s < self._now_s + DAY_S]

    def _is_plausible(self, proposed: Draw, look: Look) -> bool:
        minutes = slice(*look.starts_s.searchsorted([proposed.since_s - 59, proposed.until_s]))
        return bool(look.hedged_watts_of(self._kinds)[minutes].sum() / 60 >= _PLAUSIBLE_SHARE * proposed.wh)


def _has_rested(run: Run, look: Look) -> bool:
    """In minutes that were read, so that a restart does not end it."""
    return bool(60 * (look.starts_s >= run.until_s).sum() > _OVER_AFTER_S or run.since_s > look.until_s + DAY_S)


def _runs_in(look: Look, kinds: list[str], from_s: int) -> Iterator[_Seen]:
    starts_s, chance = look.starts_s, look.chance_of(kinds).clip(max=1)
    watts = look.hedged_watts_of(kinds) / chance.clip(_POSSIBLE) * (chance >= _POSSIBLE) * (starts_s >= from_s)
    steps_s = np.diff(starts_s, prepend=starts_s[0])
    clock_s = np.where(steps_s < _LONGEST_GAP_S, 60, steps_s).cumsum()
    for since_s, until_s, wh, _ in runs_in(clock_s, clock_s + 60, watts, _RULES).tolist():
        first, end = clock_s.searchsorted([since_s, until_s])
        sure = np.flatnonzero((chance[first:end] >= _SURE) & (watts[first:end] >= _RULES.on_w))
        last = first + sure[-1] if len(sure) else end - 1
        is_over = clock_s[-1] >= max(clock_s[last] + _OVER_AFTER_S, clock_s[end - 1] + _QUIET_S)
        draw = Draw(int(starts_s[first]), int(starts_s[last]) + 60, wh)
        yield _Seen(draw, float(np.average(chance[first:end], weights=watts[first:end])), bool(is_over))
