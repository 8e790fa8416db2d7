"""Adds a source's series up to the flows of each second, as far as all of them are settled."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, tzinfo

from pydantic import BaseModel

from micronilm.service.readings.counters import Counter
from micronilm.service.readings.seconds import Seconds, Sink, Sum
from micronilm.service.readings.series import WATTS_IN, WH_IN, Role, Rules, Series
from micronilm.service.readings.supplies import Solar, Supply
from micronilm.service.readings.suspicions import Freeze
from micronilm.service.readings.tracks import Power, Runs, Track
from micronilm.table.flows import NOISE_W
from micronilm.table.inverter import MOST_IDLE_W
from micronilm.table.units import DAY_S, QUARTER_S

_LONGEST_RESUMED_S = 45 * DAY_S  # after a longer stop, a counter begins afresh
_LOST_LINK_S = 60  # a restart of the broker or of Home Assistant that is no longer is bridged
_DAWN_HOUR, _DUSK_HOUR = 5, 21  # no panel produces outside these, short of the polar circles


class Memory(BaseModel):
    """What a later run goes on from, by each series' place."""

    turned: dict[str, bool] = {}  # whether a solar series is below zero as it produces
    counters: dict[str, tuple[float, float]] = {}  # how far each was booked, and its Wh then; by its unit too


class Sampler:
    """Times are seconds by a clock that never goes back, and that is about unix time."""

    def __init__(
        self, series: Sequence[Series], sink: Sink, rules: Rules, zone: tzinfo = UTC, memory: Memory | None = None
    ) -> None:
        self._rules, self._zone, self._memory = rules, zone, (memory or Memory()).model_copy()
        self.tracks: dict[Series, Power | Counter] = {each: self._new_power(each) for each in series}
        self.roles = {each.role for each in series}
        self.freeze = Freeze(rests_at_zero=self.roles != {Role.GRID})
        self.seconds = Seconds(sink, self.roles)
        self._unfrozen = Runs(0)
        self._now_s = self._changed_s = self._taken_s = -math.inf
        self._lost_s = math.inf
        self._hour = -math.inf, 0  # until when it is known, and the hour by the home's clock

    def hear(self, series: Series, value: float | None, now_s: float, unit: str = "W") -> None:
        """None says that the sensor is unavailable. Nothing is booked until `advance`, as a message may hold more."""
        self._pass_time(now_s)
        self._lost_s, track = math.inf, self._track_for(series, unit)
        if isinstance(track, Counter):
            track.hear(_scaled(series, value, unit), now_s, self._taken_s)
            has_changed = track.changed_s == now_s
        else:
            track.hear(_scaled(series, value, unit), now_s)
            has_changed = value is not None
        if has_changed:
            self._changed_s = now_s
            self._vouch_for_others(track, now_s)
        if (
            series.role is Role.GRID
            and isinstance(track, Power)
            and not (self._rules.on_change or self._rules.is_judged)
        ):
            self._watch_for_a_freeze(now_s)

    def recall(self, series: Series, value: float | None, now_s: float, unit: str = "W") -> None:
        """A value of unknown age, such as a retained message."""
        self._pass_time(now_s)
        if isinstance(track := self._track_for(series, unit), Counter):
            track.recall(_scaled(series, value, unit))
        else:
            track.recall(_scaled(series, value, unit), now_s)

    def hear_health(self, series: Series, is_online: bool | None, now_s: float) -> None:
        """None takes back what was said."""
        self._pass_time(now_s)
        if is_online is False:
            self.tracks[series].cut_off(now_s)
            self.tracks[series].fail(now_s)
        self.tracks[series].is_online = is_online

    def lose_link(self, now_s: float) -> None:
        self._lost_s = min(self._lost_s, now_s)

    def regain_link(self, now_s: float) -> None:
        self._pass_time(now_s)
        self._lost_s = math.inf

    def advance(self, now_s: float) -> None:
        self._pass_time(now_s)
        self._mind_the_sun(now_s)
        until_s = min(now_s, math.inf if self.freeze.is_false else self.freeze.held_from_s)
        if now_s - self._lost_s <= _LOST_LINK_S:
            until_s = min(until_s, self._lost_s)
        for track in self.tracks.values():
            settled_s = (
                track.settled_s(now_s, self._changed_s) if isinstance(track, Counter) else track.settled_s(now_s)
            )
            until_s = min(until_s, settled_s)
        self._take_until(until_s)

    def finish(self, now_s: float) -> None:
        """As at the end of a file, a value that is still alive has held until now. A counter ends at its last rise."""
        self.advance(now_s)
        powers = [track for track in self.tracks.values() if isinstance(track, Power)]
        for track in powers:
            track.finish()
        is_counted = not any(track.series.role is Role.GRID for track in powers)
        self._take_until(min(now_s, self._lost_s, self._changed_s if is_counted else now_s))

    def present(self) -> Sum | None:
        """By the latest readings, booked or not."""
        if self.freeze.is_false:
            return None
        return _added((track, track.present_w()) for track in self.tracks.values())

    def heard_s(self) -> float:
        """When the meter was last heard."""
        return max(track.heard_s for series, track in self.tracks.items() if series.role in (Role.GRID, Role.EXPORT))

    def due_s(self) -> float:
        """When it should have been heard again."""
        grid = [track for series, track in self.tracks.items() if series.role is Role.GRID]
        soonest = min if all(isinstance(track, Power) for track in grid) else max
        return min(self._lost_s, soonest(track.due_s() for track in grid))

    def hour(self, now_s: float) -> int:
        """By the home's clock."""
        if now_s >= self._hour[0]:
            self._hour = (now_s // QUARTER_S + 1) * QUARTER_S, datetime.fromtimestamp(now_s, self._zone).hour
        return self._hour[1]

    def memory(self) -> Memory:
        turned, counters = dict(self._memory.turned), dict(self._memory.counters)
        for series, track in self.tracks.items():
            if isinstance(track, Solar) and track.orientation and track.orientation.is_turned is not None:
                turned[series.place] = track.orientation.is_turned
            if isinstance(track, Counter) and (wh := track.wh_at(self._taken_s)) is not None:
                counters[_counter_key(series)] = self._taken_s, wh
        return Memory(turned=turned, counters=counters)

    def _new_power(self, series: Series) -> Power:
        if series.role is Role.SOLAR:
            return Solar(series, self._rules, self._memory.turned.get(series.place))
        return (Power if series.role in (Role.GRID, Role.EXPORT) else Supply)(series, self._rules)

    def _track_for(self, series: Series, unit: str) -> Power | Counter:
        """Only a label may tell that a series is a counter, and labels change."""
        earlier = self.tracks[series]
        if isinstance(earlier, Counter) == (unit in WH_IN):
            return earlier
        track = self.tracks[series] = Counter(series) if unit in WH_IN else self._new_power(series)
        track.is_online = earlier.is_online
        return track

    def _resume_counters(self, now_s: float) -> None:
        """So the energy of the time since they were last booked is not lost."""
        self._taken_s = now_s
        for series in self.tracks:
            since_s, wh = self._memory.counters.get(_counter_key(series), (-math.inf, 0))
            if 0 <= now_s - since_s < _LONGEST_RESUMED_S and series.unit_of(None) in (*WH_IN, None):
                self.tracks[series] = counter = Counter(series)
                counter.resume(since_s, wh)
                self._taken_s = min(self._taken_s, since_s)

    def _pass_time(self, now_s: float) -> None:
        if now_s <= self._now_s:
            return
        if self._now_s == -math.inf:
            self._resume_counters(now_s)
        self._now_s = now_s
        for track in self.tracks.values():
            if now_s - self._lost_s > _LOST_LINK_S:
                track.cut_off(self._lost_s)
            if isinstance(track, Power):
                track.pass_time(now_s)
            if track.watts is None and track.series.role is Role.GRID:
                self.freeze.hear(None, now_s)

    def _vouch_for_others(self, heard: Power | Counter, now_s: float) -> None:
        role = heard.series.role
        for series, track in self.tracks.items():
            is_phase = series.role is role and role in (Role.GRID, Role.EXPORT)
            if track is not heard and (is_phase or isinstance(track, Counter)):
                track.vouch(now_s)

    def _watch_for_a_freeze(self, now_s: float) -> None:
        phases = [track.present_w() for series, track in self.tracks.items() if series.role is Role.GRID]
        self.freeze.hear(None if None in phases else sum(filter(None, phases)), now_s)
        if self.freeze.is_false:
            self._unfrozen.write(self.freeze.held_from_s, None)
        else:
            self._unfrozen.write(now_s, 0)

    def _mind_the_sun(self, now_s: float) -> None:
        for solar in self.tracks.values() if Role.SOLAR in self.roles else ():
            if isinstance(solar, Solar):
                rest = _added((track, track.present_w()) for track in self.tracks.values() if track is not solar)
                solar.mind(now_s, rest.mains if rest else None, not _DAWN_HOUR <= self.hour(now_s) < _DUSK_HOUR)

    def _take_until(self, until_s: float) -> None:
        while self._taken_s < until_s:
            is_live, end_s = self._unfrozen.take(self._taken_s)
            parts = []
            for track in self.tracks.values():
                watts, ends_s = track.take(self._taken_s)
                parts.append((track, watts))
                end_s = min(end_s, ends_s)
            since_s, self._taken_s = self._taken_s, min(end_s, until_s)
            flows_w = None if is_live is None else _added(parts)
            self.seconds.add(since_s, self._taken_s, flows_w)
            if flows_w and self._memory.counters:  # one that is no longer read would later book this time again
                self._memory.counters = {}


def _counter_key(series: Series) -> str:
    """What was counted in a unit that has since been put right is no place to go on from."""
    return f"{series.place} {series.unit_of(None)}"


def _scaled(series: Series, value: float | None, unit: str) -> float | None:
    """In W or Wh. Meters give what goes out with either sign."""
    if value is None:
        return None
    amount = value * (WATTS_IN.get(unit) or WH_IN[unit])
    return abs(amount) if series.role in (Role.EXPORT, Role.CHARGE) else amount


def _added(parts: Iterable[tuple[Track, float | None]]) -> Sum | None:
    grid_w = solar_w = battery_w = 0.0
    lacks_export = False
    counted_w: dict[Role, list[float]] = {Role.GRID: [], Role.EXPORT: []}
    for track, watts in parts:
        role = track.series.role
        if watts is None:
            if role is not Role.EXPORT:
                return None
            lacks_export = True
        elif role is Role.SOLAR:
            solar_w += watts
        elif role in (Role.GRID, Role.EXPORT):
            grid_w += watts if role is Role.GRID else -watts
            if watts > 0 and isinstance(track, Counter):
                counted_w[role].append(watts)
        else:
            battery_w += watts if role is Role.BATTERY else -watts
    if lacks_export and grid_w <= NOISE_W and solar_w + battery_w > MOST_IDLE_W:  # only then can any be going out
        return None
    return Sum(grid_w, solar_w, battery_w, _both_ways_w(*counted_w.values()))


def _both_ways_w(imports_w: list[float], exports_w: list[float]) -> float:
    """Of the counters that run. Several at once are phases, which the supplier's meter sets against each other."""
    return min(*imports_w, *exports_w) if len(imports_w) == len(exports_w) == 1 else 0
