"""Adds the estimated output of unmetered panels to what is booked. The history keeps only what was measured.

An estimate is much better once some minutes have followed it, so by day the readings wait here for a while.
"""

import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from micronilm.service.history import MAINS, History
from micronilm.service.panels import Panels
from micronilm.service.readings.seconds import Sum, flows_of
from micronilm.service.readings.series import Flows
from micronilm.table.flows import GRID
from micronilm.table.units import DAY_S, HOUR_S

Span = tuple[int, int, Flows | None]  # the first second, how many, and their mean

SEARCHED_HOURS = 28 * 24

_HINDSIGHT_S = 300
_AT_ONCE_S = 900  # each look costs about a tenth of a second
_GOOD_FOR_S = 6 * HOUR_S  # of one look
_STEP_S = 10
_SEARCH_EVERY_S = 3 * HOUR_S


def panels_in(history: History, hours: list[int]) -> Panels | None:
    """If the grid exports by day in the last weeks of these hours."""
    if not hours or GRID not in history.flows():
        return None
    return Panels.found_in(history, hours[-SEARCHED_HOURS:])


class Sun:
    def __init__(self, history: History, *, is_unmetered: bool) -> None:
        self.panels: Panels | None = None
        self._history, self._is_unmetered = history, is_unmetered
        self._waiting: deque[Span] = deque()
        self._searched_s = -DAY_S

    @property
    def is_estimating(self) -> bool:
        return bool(self._waiting)

    def passed(self, unix_s: int, seconds: int, flows: Flows | None) -> list[Span]:
        """Takes a span that the history has been given. Returns those that may now be booked."""
        waiting, end_s = self._waiting, unix_s + seconds
        waiting.append((unix_s, seconds, flows))
        if not (self.panels and self.panels.may_shine(end_s)) or end_s < waiting[0][0]:
            return self.rest()
        if end_s - waiting[0][0] < _AT_ONCE_S + _HINDSIGHT_S:
            return []
        ripe = sum(first_s < end_s - _HINDSIGHT_S for first_s, _, _ in waiting)
        return self.added_to([waiting.popleft() for _ in range(ripe)])

    def rest(self) -> list[Span]:
        spans = [*self._waiting]
        self._waiting.clear()
        return self.added_to(spans)

    def left_waiting(self, since_s: int) -> list[Span]:
        """What a kill kept from being booked, which the history has."""
        self.search_if_due(since_s)
        until_s, spans = since_s + _AT_ONCE_S + _HINDSIGHT_S, list[Span]()
        with suppress(sqlite3.Error):
            while self.panels and since_s < until_s:
                end_s = min(until_s, (since_s // HOUR_S + 1) * HOUR_S)
                spans += self._history.spans(since_s, end_s)
                since_s = end_s
        return self.added_to(spans)

    def added_to(self, spans: Iterable[Span]) -> list[Span]:
        """While the history cannot be used, they are booked as they were measured."""
        spans = [*spans]
        if self.panels:
            with suppress(sqlite3.Error):
                return [*self._with_solar(spans, self.panels)]
        return spans

    def search_soon(self) -> None:
        self._searched_s = -DAY_S

    def search_if_due(self, now_s: int) -> None:
        if abs(now_s - self._searched_s) < _SEARCH_EVERY_S:
            return
        self._searched_s = now_s
        with suppress(sqlite3.Error):
            if self._is_unmetered:
                self._history.save()
                self.panels = panels_in(self._history, self._history.hours(MAINS, now_s))

    def _with_solar(self, spans: list[Span], panels: Panels) -> Iterator[Span]:
        sunshine, looked_s = None, -DAY_S
        for first_s, seconds, flows in _in_steps(spans):
            if flows is None or flows.solar or not (panels.may_shine(first_s) or flows.grid < 0):
                yield first_s, seconds, flows
                continue
            if not 0 <= first_s - looked_s < _GOOD_FOR_S:
                sunshine, looked_s = panels.sunshine_from(first_s), first_s
            solar_w = float(sunshine.at(np.array([first_s]), np.array([flows.grid]))[0]) if sunshine else 0
            yield first_s, seconds, flows_of(Sum(flows.grid, solar_w, 0, flows.both_ways))


def _in_steps(spans: list[Span]) -> Iterator[Span]:
    """The sun goes on changing while the grid holds a value."""
    for first_s, seconds, flows in spans:
        step_s = _STEP_S if flows else max(seconds, 1)
        for since_s in range(first_s, first_s + seconds, step_s):
            yield since_s, min(step_s, first_s + seconds - since_s), flows
