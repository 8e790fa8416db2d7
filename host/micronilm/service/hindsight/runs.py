"""Starts and finishes, from looks that may each revise the last. What has been told is never told again."""

import math
from typing import NamedTuple

import numpy as np

from metering.runs import Runs
from micronilm.service.diary import Diary
from micronilm.service.hindsight.looking import Look
from micronilm.table.runs import DRAWING_W, PROGRAMMES, Rules, runs_in, usual_pause_s
from micronilm.table.units import DAY_S, HOUR_S

# A kettle would be over before a look could tell of it, so brief kinds are left to the model.
FOLLOWED = (*PROGRAMMES, "shower", "water_heater")

_LEAST_WH = 100
_POSSIBLE = 0.3  # the chance from which a minute may belong to a run
_SETTLED_S = 15 * 60  # the age at which a run has shown what it is
_SURE = 0.85
_LAST_CALL_S, _LIKELY = (20 * 60, 30 * 60), 0.5  # any later a start is of little use, so at this age less will do
# The recogniser sees these as on through their soaks, and for some minutes after their ends.
_OVER_AFTER_S = {"dishwasher": 600, "washing_machine": 600}
_DOUBTED_FOR_S = 2 * HOUR_S


class ShownRuns(Runs):
    """The model's runs, and the diary's for the accounts that looks follow."""

    def __init__(self) -> None:
        super().__init__()
        self.followed: dict[str, bool] = {}  # whether each is running

    def is_running(self, part: int) -> bool:
        return part < len(self.ids) and self.followed.get(self.ids[part], super().is_running(part))

    def tells(self, part: int) -> bool:
        return self.ids[part] in self.followed or super().tells(part)


class _Seen(NamedTuple):
    since_s: int
    until_s: int
    wh: int
    chance: float  # its mean, by energy


def follow(diary: Diary, account: str, kinds: list[str], look: Look) -> float:
    """Returns when a new look could first have news."""
    over_after_s = max(_OVER_AFTER_S.get(kind, usual_pause_s(kind)) for kind in kinds)
    # Readings that are late may yet show it running. A gap, once it is sure to be one, is a pause.
    known_until_s = max(look.read_until_s, look.until_s - max(map(usual_pause_s, kinds)))
    runs, due_s = _runs_in(look, kinds), math.inf

    def go_on(since_s: int, until_s: int, wh: int) -> float:
        diary.see_running(account, since_s, until_s, wh, until_s)
        if known_until_s - until_s < over_after_s:
            return until_s + over_after_s
        diary.see_idle(account)
        return math.inf

    if told := diary.latest(account):
        same = [run for run in runs if run.until_s > told.since_s and run.since_s < told.until_s]
        runs = [run for run in runs if run.since_s >= told.until_s]
        if told.is_over:
            told.until_s = max([told.until_s, *(run.until_s for run in same)])
        elif (wh := sum(run.wh for run in same)) >= _LEAST_WH:
            due_s = go_on(same[0].since_s, same[-1].until_s, wh)
        else:
            told.is_doubted = True
            if look.until_s - told.until_s > _DOUBTED_FOR_S:
                diary.see_idle(account)
    for run in runs:
        age_s = known_until_s - run.since_s
        needed = _LIKELY if _LAST_CALL_S[0] <= age_s <= _LAST_CALL_S[1] else _SURE
        if age_s >= _SETTLED_S and run.wh >= _LEAST_WH and run.chance >= needed:
            diary.see_idle(account)
            due_s = go_on(run.since_s, run.until_s, run.wh)
        elif age_s < _SETTLED_S or age_s < _LAST_CALL_S[1] and run.wh >= _LEAST_WH / 2:
            due_s = min(due_s, run.since_s + _SETTLED_S)
    return due_s


def _runs_in(look: Look, kinds: list[str]) -> list[_Seen]:
    """Of the last day. Each ends with the last minute that is booked to it."""
    day = slice(look.starts_s.searchsorted(look.until_s - DAY_S), None)
    starts_s, chance, booked_w = look.starts_s[day], look.chance_of(kinds)[day], look.watts_of(kinds)[day]
    hedged_w = look.estimate.watts[day][:, np.isin(look.kinds, kinds)].sum(axis=1)
    watts = np.where(chance >= _POSSIBLE, hedged_w / chance.clip(_POSSIBLE, 1), 0)
    rules, seen = Rules(DRAWING_W, 0, max(map(usual_pause_s, kinds))), []
    for since_s, until_s, wh, _ in runs_in(starts_s, starts_s + 60, watts, rules).tolist():
        rows = slice(*starts_s.searchsorted([since_s, until_s]))
        if len(booked_s := starts_s[rows][booked_w[rows] >= DRAWING_W]):
            seen.append(
                _Seen(since_s, int(booked_s[-1]) + 60, wh, float(np.average(chance[rows], weights=watts[rows])))
            )
    return seen
