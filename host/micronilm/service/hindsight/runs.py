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


class _Seen(NamedTuple):
    draw: Draw
    chance: float  # its mean, by energy
    is_over: bool


def follow(diary: Diary, account: str, kinds: list[str], look: Look) -> bool:
    """True if there may soon be more to tell."""
    seen = [*_runs_in(look, kinds)]
    for run in seen:
        _take(diary, account, run, look.until_s)
    latest, proposed = diary.latest(account), diary.proposed.get(account)
    going = next((run.draw for run in seen if not run.is_over), None)
    if latest and not latest.is_over:
        if not going and proposed:
            diary.go_on(account, proposed._replace(since_s=latest.since_s))
        elif not going:
            diary.withdraw(account)
    elif proposed and _is_plausible(proposed, look, kinds):
        since_s = min(proposed.since_s, (going or proposed).since_s)
        if not latest or since_s > latest.until_s:
            diary.begin(account, proposed._replace(since_s=since_s), is_news=look.until_s - since_s <= _NEWS_S)
    return bool(proposed or going or look.chance_of(kinds)[-_QUIET_S // 60 :].max() >= _POSSIBLE)


def _take(diary: Diary, account: str, run: _Seen, now_s: int) -> None:
    latest, draw = diary.latest(account), run.draw
    is_open = bool(latest and not latest.is_over)
    if latest and draw.until_s <= (
        latest.since_s if is_open or latest.is_withdrawn else latest.until_s + _RULES.pause_s
    ):
        return  # it has been dealt with
    is_latest = bool(latest and draw.since_s < latest.until_s + is_open * _RULES.pause_s)
    is_sure = run.chance >= (_CONFIRMED if run.is_over else _SURE)
    if is_latest and (is_open or is_sure):
        diary.go_on(account, draw)
    elif is_sure:
        diary.begin(account, draw, is_news=not run.is_over and now_s - draw.since_s <= _NEWS_S)
    else:
        return
    if run.is_over and is_sure:
        diary.finish(account, is_news=now_s - draw.until_s <= _NEWS_S)
    elif run.is_over:
        diary.withdraw(account)


def _is_plausible(proposed: Draw, look: Look, kinds: list[str]) -> bool:
    minutes = slice(*look.starts_s.searchsorted([proposed.since_s - 59, proposed.until_s]))
    return bool(look.hedged_watts_of(kinds)[minutes].sum() / 60 >= _PLAUSIBLE_SHARE * proposed.wh)


def _runs_in(look: Look, kinds: list[str]) -> Iterator[_Seen]:
    """Of the last day. A gap of under an hour, as for a restart, is no pause."""
    day = slice(look.starts_s.searchsorted(look.read_until_s - DAY_S), None)
    starts_s, chance = look.starts_s[day], look.chance_of(kinds)[day].clip(max=1)
    watts = np.where(chance >= _POSSIBLE, look.hedged_watts_of(kinds)[day] / chance.clip(_POSSIBLE), 0)
    steps_s = np.diff(starts_s, prepend=starts_s[0])
    clock_s = np.where(steps_s < HOUR_S, 60, steps_s).cumsum()
    for since_s, until_s, wh, _ in runs_in(clock_s, clock_s + 60, watts, _RULES).tolist():
        first, end = clock_s.searchsorted([since_s, until_s])
        sure = np.flatnonzero((chance[first:end] >= _SURE) & (watts[first:end] >= _RULES.on_w))
        last = first + sure[-1] if len(sure) else end - 1
        is_over = clock_s[-1] >= max(clock_s[last] + _OVER_AFTER_S, clock_s[end - 1] + _QUIET_S)
        draw = Draw(int(starts_s[first]), int(starts_s[last]) + 60, wh)
        yield _Seen(draw, float(np.average(chance[first:end], weights=watts[first:end])), bool(is_over))
