"""What a channel's numbers measure. The user says, or the file says, or only one reading is believable; else ask."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from micronilm.importing.channel import Channel, Readings
from micronilm.importing.counters import rises_of
from micronilm.importing.layouts.catalogue import fits
from micronilm.importing.options import NeedsFlag
from micronilm.importing.text.numbers import Floats
from micronilm.table.plausible import MOST_MEAN_WATTS, ONLY_WATTS_REACH, keeps_rising, too_small_for_watts
from micronilm.table.units import ENERGY, HOUR_S, Unit, scale_of
from nilmcore.limits import MOST_WATTS

_LEAST_COUNTS = 20
_LEAST_COUNTING_S = 12 * HOUR_S
_PEAK_MARGIN = 1.5  # a plug may catch a peak that the mains misses
_SURE_MEAN_WATTS = {True: 5000, False: 500}  # for the mains and for an appliance: a thousandth of it is no reading
_NAMES_POWER = r"(?!.*\benergy$).*\b(power|current consumption)\b.*"
_NAMES_CURRENT = r".*\bcurrent( (phase )?\w?\w)?"
_NAMES_ENERGY = r".*\benergy\b.*"


@dataclass(frozen=True)
class Measure:
    unit: Unit
    counter: bool = False
    inferred: bool = False

    def __str__(self) -> str:
        kind = " counter" if self.counter else " per interval" if self.unit in ENERGY else ""
        return f"{self.unit}{kind}{', going by its name and values' if self.inferred else ''}"


@dataclass(frozen=True)
class Evidence:
    """All that bears on one channel's measure."""

    channel: Channel
    readings: Readings
    is_mains: bool
    counter: bool | None  # as the user said
    precedent: Measure | None  # of the first column that was read from the same file
    house_peak_w: float  # infinite where the mains does not show it

    def measure(self, stated: Unit | None, for_all: Unit | None) -> Measure:
        """`stated` is the unit that was given for this channel, and `for_all` that for any that has none."""
        unit = stated or (for_all if for_all and self._could_be_in(for_all) else None)
        if unit is None and self.channel.layout.usual_unit:
            unit = self.channel.layout.usual_unit
            if self.is_mains and too_small_for_watts(self.readings.values):
                raise self._unit_needed(", which is very little for watts")
        if unit is None:
            return self._inferred()
        return Measure(unit, counter=unit in ENERGY and self._is_counter(unit))

    def _could_be_in(self, unit: Unit) -> bool:
        """One --unit cannot be meant for both the power sensors and the counters of a file that mixes them."""
        name, layout = self.channel.name, self.channel.layout
        if layout.usual_unit or self.is_mains and not layout.on_change:
            return True
        if unit in ENERGY:
            return not self._is_named_power and (not layout.counters or self._looks_like_counter is not False)
        if self._looks_like_counter and (fits(_NAMES_ENERGY, name) or not (self.is_mains or self._is_named_power)):
            return False
        return unit == Unit.W or not self._can_only_be_watts

    @property
    def _can_only_be_watts(self) -> bool:
        """A lamp's 9 could be amps, but not if its name says power; and 9 kW would have shown in the mains."""
        peak = np.abs(self._known).max(initial=0)
        if self._is_named_power:
            return bool(1000 * peak > min(MOST_WATTS, _PEAK_MARGIN * self.house_peak_w))
        return bool(peak > ONLY_WATTS_REACH)

    @cached_property
    def _is_named_power(self) -> bool:
        """Some meters call their counter `total_power_import`, but no power rises all day."""
        if not fits(_NAMES_POWER, self.channel.name):
            return False
        is_long = len(self._known) > _LEAST_COUNTS and np.ptp(self.readings.timeline.times_s) > _LEAST_COUNTING_S
        return not (is_long and self._looks_like_counter)

    @cached_property
    def _known(self) -> Floats:
        return self.readings.values[np.isfinite(self.readings.values)]

    @cached_property
    def _looks_like_counter(self) -> bool | None:
        """A counter hardly ever falls, and energy per interval falls as often as it rises."""
        if keeps_rising(self._known):
            return True
        changes = np.diff(self._known)
        rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
        # A net counter that starts from zero each day goes one way for hours, and so may a smooth net flow.
        ways = np.sign(changes[changes != 0])
        if (
            len(ways) > _LEAST_COUNTS
            and self._known.min() < 0 < self._known.max()
            and (np.diff(ways) == 0).mean() > 0.8
        ):
            return None
        return False if falls > rises / 3 else None

    def _is_too_much_for_an_interval(self, unit: Unit) -> bool:
        """As a net counter's readings are, while their changes are not."""
        most = MOST_WATTS * self.readings.timeline.step_s / HOUR_S / scale_of(unit, 0)
        sizes, changes = np.abs(self._known), np.abs(np.diff(self._known))
        return bool(len(changes) and np.median(sizes) > max(most, _LEAST_COUNTS * np.quantile(changes, 0.9)))

    def _is_counter(self, unit: Unit) -> bool:
        by_values = self._looks_like_counter or self._is_too_much_for_an_interval(unit) or self._looks_like_counter
        said = (self.counter, self.channel.rule.counter, self.channel.layout.counters, by_values)
        if (verdict := next((each for each in said if each is not None), None)) is not None:
            return verdict
        if self.precedent and self.precedent.unit in ENERGY:
            return self.precedent.counter
        if self.channel.layout.is_table or not self._known.any():
            return False
        if len(self._known) > 3 and np.ptp(self._known) == 0:
            return True
        raise NeedsFlag(
            f"{self.channel.path}: {self.channel.name!r} could be a running total or the energy of each interval; "
            "say which with --counter or --no-counter"
        )

    def _inferred(self) -> Measure:
        name, layout = self.channel.name, self.channel.layout
        if not self._known.any():
            return Measure(Unit.W)
        if fits(_NAMES_CURRENT, name):
            return Measure(Unit.A, inferred=True)
        if not self._is_named_power:
            named_energy = fits(_NAMES_ENERGY, name)
            if self.counter or self.counter is None and (self._looks_like_counter or named_energy and layout.counters):
                return Measure(self._unit_of_counter(), counter=True, inferred=True)
            if named_energy:
                raise self._unit_needed()
        quick = self._is_named_power or layout.on_change or self.readings.timeline.step_s <= 60
        beside_watts = self.precedent is not None and self.precedent.unit == Unit.W and not layout.on_change
        if beside_watts or quick and self._can_only_be_watts:
            return Measure(Unit.W, inferred=True)
        raise self._unit_needed()

    def _unit_of_counter(self) -> Unit:
        hours = max(np.ptp(self.readings.timeline.times_s), 1) / HOUR_S
        watts_if_kwh = rises_of(self._known, 1).sum() * 1000 / hours
        if watts_if_kwh > MOST_MEAN_WATTS:
            return Unit.WH
        if watts_if_kwh == 0 or watts_if_kwh <= _SURE_MEAN_WATTS[self.is_mains] and (self._known % 1).any():
            return Unit.KWH
        raise self._unit_needed(", like a counter of Wh or kWh")

    def _unit_needed(self, remark: str = "") -> NeedsFlag:
        name, known = self.channel.name, self._known
        return NeedsFlag(
            f"{self.channel.path}: {name!r} states no unit and runs from {known.min():g} to {known.max():g}{remark}; "
            f"give --unit {'|'.join(Unit)}, or --unit '{name}=UNIT' for this series alone"
        )
