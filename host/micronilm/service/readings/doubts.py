"""What is wrong with a source, in words for its owner. The checks of a day's shape are those that `convert` makes."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from micronilm.service.readings.counters import Counter
from micronilm.service.readings.sampler import Sampler
from micronilm.service.readings.seconds import Sum, flows_of
from micronilm.service.readings.series import Role, Series
from micronilm.service.readings.supplies import Solar, Supply
from micronilm.service.readings.tracks import Power
from micronilm.table.inverter import LONGEST_NIGHT_S, MOST_IDLE_W, goes_both_ways, is_only_import
from micronilm.table.plausible import NOTHING_W, keeps_rising, too_small_for_watts
from micronilm.table.sunshine import stands_in_sunshine, vanishes_by_day
from micronilm.table.units import DAY_S, HOUR_S
from micronilm.wording import power

Namer = Callable[..., str]  # what these settings are called where the service is installed

_GAP_TOLD_S = 60
_ABSENCE_TOLD_S = 600  # an inverter may report only every few minutes
_LATE_SUPPLY_TOLD_S = 1500
_TOLD_FOR_S = HOUR_S  # of what happens now and then
_EXPORTING_W = -50
_DAYLIGHT_HOURS = range(7, 17)
_GLIMPSE_S = 60
_RECENT_S = 600
_FEWEST_RECENT = 3
_LEAST_RISING_S, _FEWEST_LEVELS = 6 * HOUR_S, 20


class Doubts:
    def __init__(self, sampler: Sampler, called: Namer, now_s: float) -> None:
        self.sees_panels = False  # which explain an export
        self._sampler, self._called = sampler, called
        self._began_s = self._known_s = self._shaped_s = now_s
        self._below_zero_s = -math.inf
        self._glimpses: deque[tuple[float, float, float, float]] = deque(maxlen=2 * DAY_S // _GLIMPSE_S)
        self._of_lately = self._of_the_days = ""

    def look(self, now_s: float, misread: Mapping[Series, str], *, is_watched: bool, is_last: bool) -> list[str]:
        """All that is wrong now. `misread` says why a series cannot be found; unless someone watches, it may yet be.

        At the last look, nothing is given any more time.
        """
        present = self._sampler.present()
        if flows_of(present):
            self._known_s = now_s
        if present:
            self._glimpse(now_s, present)
        if self._glimpses and (is_last or now_s - self._shaped_s >= HOUR_S):
            self._of_the_days, self._shaped_s = self._shape_of_the_days(), now_s
        is_gap = now_s - self._known_s > (0 if is_last and self._known_s == self._began_s else _GAP_TOLD_S)
        found = [*misread.values()] if is_watched or is_last or now_s - self._began_s > _ABSENCE_TOLD_S else []
        if not any(series.role is Role.GRID for series in misread):
            found += self._of_the_meter(now_s, present, is_gap)
        found.append(self._of_lately or self._of_the_days)
        for series, track in self._sampler.tracks.items():
            found += self._of_the_values(track, now_s, is_last)
            if (
                series.role is not Role.GRID
                and series not in misread
                and self._is_missed(track, now_s, is_gap, is_last)
            ):
                found.append(self._missing(track))
        return [*filter(None, found)]

    def _of_the_meter(self, now_s: float, present: Sum | None, is_gap: bool) -> Iterator[str]:
        sampler, called = self._sampler, self._called
        grid = [track for series, track in sampler.tracks.items() if series.role is Role.GRID]
        counters = [track for track in sampler.tracks.values() if isinstance(track, Counter)]
        is_counted = all(isinstance(track, Counter) for track in grid)
        absent = [track for track in grid if track.watts is None]
        absent_s = now_s - max([self._began_s, *(track.absent_since_s for track in absent)])
        if sampler.freeze.is_false:
            yield "the meter repeats one value, as a frozen logger does, so that time is a gap; restart the logger"
        elif absent and (is_gap or absent_s > _ABSENCE_TOLD_S):
            where = "" if len(absent) == len(grid) else f" from {absent[0].series.place}"
            if any(track.is_online is False for track in absent):
                yield f"no readings are coming{where}, as the meter is offline; check its power and its network"
            else:
                yield f"no readings are coming{where}; check the meter, and {called('source')}"
        elif is_counted and all(now_s - max(one.changed_s, self._began_s) > one.longest_still_s for one in counters):
            yield f"the meter's counter has stood still for hours; check the meter, and {called('source')}"
        elif is_gap and present:
            yield f"the mains is more than a home can draw; check {called('source.unit')}"
        may_lag = sampler.seconds.has_inverter and not sampler.seconds.falls_short
        if present and present.mains < (0 if sampler.seconds.has_inverter else _EXPORTING_W) and not may_lag:
            self._below_zero_s = now_s
        if now_s - self._below_zero_s < _TOLD_FOR_S and not self.sees_panels:
            yield self._below_zero()

    def _below_zero(self) -> str:
        called, roles = self._called, self._sampler.roles
        signs = called("source.invert", *["source.battery.invert"] * (Role.BATTERY in roles))
        if not self._sampler.seconds.has_inverter:
            return (
                "the mains goes below zero, which counts as 0 W until two days of it show solar panels; "
                f"give {called('source.solar')}, or check {signs}"
            )
        unit = called("source.solar.unit" if Role.SOLAR in roles else "source.battery.unit")
        return (
            "the flows add up to less than 0 W, so that time is a gap; check that no inverter or battery is left out, "
            f"and {unit} and {signs}"
        )

    def _of_the_values(self, track: Power | Counter, now_s: float, is_last: bool) -> Iterator[str]:
        series = track.series
        if isinstance(track, Counter):
            if track.has_wrong_unit:
                unit = self._called(series.setting("unit"))
                yield f"{_title(series)} counts faster than a home can draw; check {unit}"
            return
        if track.creep and track.creep.is_likely and (is_last or now_s - self._began_s >= _RECENT_S):
            unit = self._called(series.setting("unit"))
            yield f'{_title(series)} only creeps up, as a counter does; if it is one, set {unit} to "kWh" or "Wh"'
        if track.false_reading and now_s - track.false_reading[0] < _TOLD_FOR_S:
            yield f"a lone reading of {power(abs(track.false_reading[1]))} was passed over as false; check the meter"

    def _is_missed(self, track: Power | Counter, now_s: float, is_gap: bool, is_last: bool) -> bool:
        is_solar, has_had_values = track.series.role is Role.SOLAR, track.heard_s > -math.inf
        if track.watts is not None:
            if isinstance(track, Counter):
                return is_solar and now_s - track.heard_s > 2 * LONGEST_NIGHT_S
            return now_s - track.due_s() > _LATE_SUPPLY_TOLD_S
        absent_s = now_s - max(self._began_s, track.absent_since_s)
        if is_gap and track.present_w() is None and self._sampler.heard_s() > -math.inf:
            return True
        if is_solar and track.has_spoken and not (isinstance(track, Supply) and track.was_at_work):  # it may sleep
            if has_had_values:
                return absent_s > LONGEST_NIGHT_S
            if self._sampler.hour(now_s) not in _DAYLIGHT_HOURS:
                return False
        return absent_s > _ABSENCE_TOLD_S or is_last and not has_had_values

    def _missing(self, track: Power | Counter) -> str:
        series = track.series
        what = "repeats one value" if isinstance(track, Solar) and track.stuck_w else "gives no readings"
        return (
            f"{_title(series)} {what}, so the home's use may be missing or wrong; "
            f"check that device, and {self._called(series.setting())}"
        )

    def _glimpse(self, now_s: float, present: Sum) -> None:
        glimpses = self._glimpses
        if glimpses and now_s - glimpses[-1][0] < _GLIMPSE_S:
            return
        glimpses.append((now_s, present.grid, present.solar, present.battery))
        recent = [row for row in islice(reversed(glimpses), _RECENT_S // _GLIMPSE_S + 1) if now_s - row[0] < _RECENT_S]
        recent = recent if len(recent) >= _FEWEST_RECENT else [*islice(reversed(glimpses), _FEWEST_RECENT)]
        if len(recent) >= _FEWEST_RECENT and now_s - glimpses[0][0] >= _RECENT_S - _GLIMPSE_S:
            self._of_lately = self._lately(np.array(recent)[:, 1:])

    def _lately(self, flows_w: NDArray[np.float64]) -> str:
        called, sizes_w = self._called, np.abs(flows_w).sum(axis=1)
        if too_small_for_watts(sizes_w) and not self._has_counters():
            return f"the mains is too small for watts; if it is in kW or kWh, say so in {called('source.unit')}"
        if sizes_w.max() <= NOTHING_W:
            return self._stops_at_zero()
        return ""

    def _shape_of_the_days(self) -> str:
        times_s, grid_w, solar_w, _ = np.array(self._glimpses).T
        called, roles = self._called, self._sampler.roles
        is_unsigned = grid_w.min() >= 0 and roles <= {Role.GRID, Role.SOLAR} and not goes_both_ways(solar_w)
        is_long = np.ptp(times_s) >= _LEAST_RISING_S and len(set(grid_w)) > _FEWEST_LEVELS
        if is_long and keeps_rising(grid_w) and not self._has_counters():
            return f'the mains keeps rising, as a counter does; if it is one, set {called("source.unit")} to "Wh"'
        if not is_unsigned:
            return ""
        if Role.SOLAR not in roles:
            return self._stops_at_zero() if vanishes_by_day(times_s, grid_w) else ""
        if np.count_nonzero(solar_w > MOST_IDLE_W) >= _FEWEST_RECENT and is_only_import(grid_w, solar_w):
            return (
                f"the grid stops at 0 W under the sun, so all the solar counts as used; give {called('source.export')}"
            )
        if stands_in_sunshine(grid_w, solar_w):
            return (
                "the grid does not fall when the sun shines, so it has no sign or is the home's own use already; "
                f"check {called('source')}, or leave out {called('source.solar')}"
            )
        return ""

    def _has_counters(self) -> bool:
        return any(isinstance(track, Counter) for track in self._sampler.tracks.values())

    def _stops_at_zero(self) -> str:
        called = self._called
        return (
            f"the mains sits at 0 W, which no home does; check {called('source')}, or if it is the import of a home "
            f"with panels, give {called('source.solar', 'source.export')}"
        )


def _title(series: Series) -> str:
    name = "mains" if series.role is Role.GRID else series.role
    return f"the {name} ({series.place})" if series.address or series.key else f"the {name}"
