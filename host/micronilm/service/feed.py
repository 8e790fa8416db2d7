"""Where every source hands in its readings. It keeps the time, and says what is wrong with them."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from micronilm.service.config import Config
from micronilm.service.history import History
from micronilm.service.readings.doubts import Doubts
from micronilm.service.readings.sampler import Sampler
from micronilm.service.readings.seconds import flows_of
from micronilm.service.readings.series import PLAIN, PLUG, Flows, Rules, Series
from micronilm.service.station import Station

_PLUG = Rules(on_change=True, is_plug=True)
_TICKS_S = 2  # booking is a second behind the clock
_GRACE_S = 10  # before a reading is shown as late
_PRESENT_S = 60  # lines that are stamped this near to now come as they are made
_LOOKED_AT_S = 30  # in a replay, a silence of this length is looked at before its end is heard


class Clock:
    """Seconds that never jump, and begin as unix time. A replay sets them, and otherwise they pass by themselves."""

    def __init__(self) -> None:
        self.replayed_s: float | None = None
        self._origin_s = time.time() - time.monotonic()
        self._set_at_s = 0.0

    def replay_until(self, unix_s: float) -> None:
        self.replayed_s, self._set_at_s = unix_s, time.monotonic()

    def steady_s(self) -> float:
        return time.monotonic() + self._origin_s if self.replayed_s is None else self.replayed_s

    def watched_s(self) -> float:
        """As `steady_s`, but it goes on while a replay's lines have stopped, so that the last one grows old."""
        return self.steady_s() + (0 if self.replayed_s is None else time.monotonic() - self._set_at_s)

    def unix_offset_s(self) -> int:
        return round(time.time() - self.steady_s()) if self.replayed_s is None else 0

    def unix_s(self) -> int:
        return int(self.steady_s()) + self.unix_offset_s()


class Present(NamedTuple):
    """What is known of this moment. Watts are None where nothing is."""

    mains: int | None
    flows: dict[str, int]
    age_s: int | None  # of the latest reading
    is_late: bool  # the next one should have come
    parts_age_s: int | None  # of the latest second that was booked
    is_estimated: bool = False  # the mains holds the output of unmetered panels, and is as old as the parts


class Feed:
    def __init__(self, config: Config, station: Station, clock: Clock) -> None:
        self.station, self.clock, self.called = station, clock, config.called
        self.series: Sequence[Series] = config.source.series() if config.source else [PLAIN]
        self.rules = config.source.rules() if config.source else Rules(is_judged=True)
        self.misread: dict[Series, str] = {}  # why a series has never been found in what its source sends
        self.plugs = {name: plug_sampler(name, station.history, clock) for name in config.plugs}
        self._told: list[str] = []
        station.diary.now_s = clock.unix_s
        self._start(clock.steady_s())

    def hear(self, series: Series, value: float | None, label: str | None = None, *, is_old: bool = False) -> None:
        """`label` is the unit that came with the value, if any did."""
        unit = series.unit_of(label) or "W"
        if series == self.series[0] and series.unit_of(label) and not self.rules.is_judged:
            self.station.measure_as("apparent" if unit.endswith("VA") else "real")
        (self.mains.recall if is_old else self.mains.hear)(series, value, self.clock.steady_s(), unit)

    def begin_replay(self, unix_s: float) -> None:
        """From now on the source tells the time."""
        self.clock.replay_until(unix_s)
        self.misread.clear()
        self._start(unix_s)
        self._tell([])
        self.replay_until(unix_s)

    def replay_until(self, unix_s: float) -> None:
        earlier_s = self.clock.steady_s()
        self.clock.replay_until(unix_s)
        self.station.view.is_watched = abs(unix_s - time.time()) < _PRESENT_S
        if unix_s - earlier_s > _LOOKED_AT_S:
            self.advance()

    def advance(self) -> None:
        now_s = self.clock.steady_s()
        self.station.sun.search_if_due(self.clock.unix_s())
        for sampler in self.mains, *self.plugs.values():
            sampler.advance(now_s)
        self._look(now_s)

    def finish(self) -> None:
        now_s = self.clock.steady_s()
        for sampler in self.mains, *self.plugs.values():
            sampler.finish(now_s)
        self._look(now_s, is_last=self.clock.replayed_s is not None)

    def present(self) -> Present:
        view, now_s, heard_s = self.station.view, self.clock.watched_s(), self.mains.heard_s()
        age_s = round(now_s - heard_s) if heard_s > -math.inf else None
        if not (flows := flows_of(self.mains.present())) or age_s is None:
            return Present(None, {}, age_s, age_s is not None, None)
        parts_age_s = None
        if view.mains_w is not None and view.unix_s is not None:
            parts_age_s = max(int(now_s) + self.clock.unix_offset_s() - view.unix_s, 0)
        is_estimated = self.station.sun.is_estimating and parts_age_s is not None
        is_current = parts_age_s is not None and parts_age_s <= _TICKS_S and self.clock.replayed_s is None
        return Present(
            view.mains_w if is_current or is_estimated else flows.mains,  # so that the parts add up to it
            {name: round(getattr(flows, name)) for name in self.station.measured},
            age_s,
            now_s > self.mains.due_s() + _GRACE_S,
            parts_age_s,
            is_estimated,
        )

    def _start(self, now_s: float) -> None:
        station = self.station
        memory = station.booking.mark.memory
        if self.rules.on_change:  # the recorder has what a counter counted meanwhile, and when
            memory = memory.model_copy(update={"counters": {}})
        self.mains = Sampler(self.series, self._take, self.rules, station.zone, memory)
        self._doubts, station.remember = Doubts(self.mains, self.called, now_s), self.mains.memory

    def _take(self, first_s: int, seconds: int, flows: Flows | None) -> None:
        self.station.take(first_s + self.clock.unix_offset_s(), seconds, flows)

    def _look(self, now_s: float, *, is_last: bool = False) -> None:
        self._doubts.sees_panels = self.station.sun.panels is not None
        self._tell(self._doubts.look(now_s, self.misread, is_watched=self.station.view.is_watched, is_last=is_last))

    def _tell(self, problems: list[str]) -> None:
        if problems != self._told:
            for problem in *self._told, *problems:
                self.station.view.complain(problem * (problem in problems), problem)
            self._told = problems
            if not self.station.view.is_watched:
                self.station.view.tell()


def plug_sampler(name: str, history: History, clock: Clock | None = None) -> Sampler:
    """It stores what it hears. With no clock, times are unix times."""
    return Sampler([PLUG], partial(_store_plug, name, history, clock), _PLUG)


def _store_plug(
    name: str, history: History, clock: Clock | None, first_s: int, seconds: int, flows: Flows | None
) -> None:
    if flows:
        history.add(name, first_s + (clock.unix_offset_s() if clock else 0), seconds, flows.mains)
