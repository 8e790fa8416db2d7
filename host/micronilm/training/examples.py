"""Windows to learn from: a mixture of loads as some meter would read it, and the right answer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from micronilm.discovery.recogniser.features import DOUBT, MEAN, Floats, Shown, Sky, doubt_of, shown, summarised
from micronilm.discovery.recogniser.scales import MINUTES, QUARTERS, Scale
from micronilm.home.kinds import LARGE, ON_W, STRANGER
from micronilm.households.dice import Dice
from micronilm.households.household import Recorded
from micronilm.households.panels import sunshine
from micronilm.households.place import YEAR_DAYS
from micronilm.table.units import DAY_S, HOUR_S
from micronilm.training.mixing import Loads, Mixer, Mixture
from micronilm.training.recordings import Recording, held, means

_PERIODS_S = {
    MINUTES: {10: 0.27, 20: 0.02, 30: 0.03, 60: 0.6, 120: 0.03, 300: 0.05},
    QUARTERS: {900: 0.5, 1800: 0.3, 3600: 0.2},
}
_PANELS_SHARE = {MINUTES: 0.24, QUARTERS: 0.36}
_FEWEST_READ_S = {MINUTES: HOUR_S, QUARTERS: 5 * DAY_S}  # of a real home
_SLOWEST_S = {MINUTES: 300, QUARTERS: HOUR_S}
_HINTED_SHARE = 0.5
_FALSE_HINT_SHARE = 0.04  # of the kinds that a home lacks
_DENIED_SHARE = 0.03  # of the large kinds that it has, whose load is then a stranger
_LENT_SHARE = 0.25
_MOST_STANDBY_W = 20  # the mains cannot tell whose it is
_SUN_SLICE_S = 300
# The reactive power that each load may have, for each of its first 400 watts.
_VARS_A_WATT = {"fridge": (0, 1.1), "washing_machine": (0, 1.5), "dishwasher": (0, 0.3), "small": (-0.7, 0.2)}


class Example(NamedTuple):
    window: Shown
    hints: Floats
    is_read: Floats
    use_w: Floats
    least_w: Floats  # (ticks, kinds)
    most_w: Floats  # more than that where a real home may have the kind unmetered


class Shares(NamedTuple):
    """Of the windows. The rest are ordinary simulated homes."""

    real: float
    noise: float
    look_alike: float = 0


class Examples:
    def __init__(
        self,
        seed: int,
        scale: Scale,
        kinds: Sequence[str],
        real: Sequence[Recording],
        recorded: Recorded,
        shares: Shares,
    ) -> None:
        self.scale, self._kinds, self.dice = scale, kinds, Dice(seed)
        self._mixer = Mixer(self.dice, scale, recorded)
        self._slices_a_tick = scale.tick_s // self._mixer.slice_s
        usable = [one for one in real if one.period_s <= _SLOWEST_S[scale] and one.read_s >= _FEWEST_READ_S[scale]]
        self._real = [one if scale is MINUTES else one.in_quarters for one in usable]
        self._real_weights = [min(one.read_s / scale.tick_s / scale.window_ticks, 10) ** 0.75 for one in self._real]
        self._shares = shares if usable else shares._replace(real=0)

    def batch(self, windows: int) -> Example:
        shown_windows, *rest = zip(*(self._example() for _ in range(windows)), strict=True)
        return Example(Shown(*map(np.stack, zip(*shown_windows, strict=True))), *map(np.stack, rest))

    def _example(self) -> Example:
        dice, periods_s = self.dice, _PERIODS_S[self.scale]
        mixture = self._mixture()
        period_s = max(mixture.finest_s, dice.choices(list(periods_s), list(periods_s.values()))[0])
        supply = self._supply()
        use_w = supply * np.maximum(sum(np.nan_to_num(watts) for watts in mixture.loads.values()), 0)
        summary, sky = self._as_metered(use_w, mixture, period_s)
        is_read = self._is_read(mixture.loads)
        summary[MEAN][~is_read] = np.nan
        window = shown(summary, self.scale, self._first_s(mixture), sky)

        def by_tick(watts: Floats) -> Floats:
            return held(means(watts, self._slices_a_tick), max(1, period_s // self.scale.tick_s))

        hints = self._hints(mixture.loads)
        least_w, most_w = np.zeros((2, len(self._kinds), len(is_read)), np.float32)
        unmetered_w = by_tick(np.nan_to_num(mixture.loads.get("real", 0 * use_w)).clip(0))
        for column, kind in enumerate(self._kinds):
            for watts in (by_tick(mixture.loads[name]) for name in (kind, f"added {kind}") if name in mixture.loads):
                is_unknown, watts = np.isnan(watts), np.nan_to_num(watts)
                least_w[column] += (watts - min(_MOST_STANDBY_W, float(np.quantile(watts[::8], 0.02)))).clip(0)
                most_w[column] += is_unknown * unmetered_w
        most_w += least_w
        true_use_w = np.where(window.looseness > 0, by_tick(use_w), window.meter_w)
        return Example(window, hints, is_read.astype(np.float32), true_use_w, least_w.T, most_w.T)

    def _mixture(self) -> Mixture:
        dice = self.dice
        if dice.chance(self._shares.real):
            return self._mixer.real(dice.choices(self._real, self._real_weights)[0], self._kinds)
        if dice.chance(self._shares.noise):
            return self._mixer.noise()
        is_look_alike = self._shares.look_alike and dice.chance(self._shares.look_alike)
        mixture = self._mixer.look_alike() if is_look_alike else self._mixer.simulated()
        loads = mixture.loads
        for kind in self._kinds[len(ON_W) :]:  # one that was added is known only from the real homes
            lenders = [recording for recording in self._real if kind in recording.kinds_w]
            if lenders and dice.chance(_LENT_SHARE):
                loads[kind] = np.nan_to_num(self._mixer.real(dice.choice(lenders), [kind]).loads[kind])
        if dice.chance(0.25):
            loads["reactive"] = self._added_by_a_bare_clamp(loads)
        if "small" in loads and loads["small"].any():
            loads["noise"] = dice.spread(0.7, 9) * dice.arrays.standard_normal(self._mixer.slices, np.float32)
        return mixture

    def _hints(self, loads: Loads) -> Floats:
        """This may deny a large kind, and then moves its load to the strangers."""
        dice = self.dice
        told = dice.chance(_HINTED_SHARE) * dice.uniform(0.3, 1.2)
        hints = np.zeros(len(self._kinds), np.float32)
        for column, kind in enumerate(self._kinds):
            own = [loads[name] for name in (kind, f"added {kind}") if name in loads]
            has = any((watts > 0).any() for watts in own)
            if kind == STRANGER or not dice.chance(told) or (not has and own and np.isnan(own[0]).all()):
                continue
            if has and kind in LARGE and "real" not in loads and dice.chance(_DENIED_SHARE):
                loads[STRANGER], has = loads.get(STRANGER, 0) + loads.pop(kind), False
            else:
                has = has or dice.chance(_FALSE_HINT_SHARE)
            hints[column] = 1 if has else -1
        return hints

    def _added_by_a_bare_clamp(self, loads: Loads) -> Floats:
        """With no voltage input a meter reads apparent power, in which a motor's step depends on what else is on."""
        shares = {name: self.dice.uniform(*ends) for name, ends in _VARS_A_WATT.items() if name in loads}
        real_w = sum(loads.values())
        return np.asarray(np.hypot(real_w, sum(loads[name].clip(max=400) * shares[name] for name in shares)) - real_w)

    def _supply(self) -> Floats:
        """Power follows a wandering voltage."""
        dice, slices = self.dice, self._mixer.slices
        knots = np.arange(0, slices + self._slices_a_tick, self._slices_a_tick)
        supply = 1 + dice.spread(0.001, 0.014) * dice.wander(len(knots), dice.spread(1, 100))
        return np.asarray(np.interp(np.arange(slices), knots, supply), np.float32)

    def _as_metered(self, use_w: Floats, mixture: Mixture, period_s: int) -> tuple[Floats, Sky]:
        """Perhaps under panels: with no sensor, with a slow one, or through a meter that does not show the export."""
        dice, slices = self.dice, period_s // self._mixer.slice_s
        watts, sky, doubt_w = use_w, Sky(noon_s=dice.uniform(0, DAY_S)), 0 * use_w[:: self._slices_a_tick]
        if dice.chance(_PANELS_SHARE[self.scale]):
            solar_w, noon_s = self._solar(mixture)
            watts = use_w - solar_w
            if self.scale is MINUTES and dice.chance(0.2):
                every = dice.choice((1, 3, 5, 5, 5, 10, 15)) * self._slices_a_tick + dice.randrange(2)
                late_w = np.roll(solar_w if dice.chance(0.5) else held(solar_w, every), dice.randrange(every))
                reported_w = np.repeat(late_w[::every], every)[: len(watts)].round()
                watts, doubt_w = (watts + reported_w).clip(0), doubt_of(means(reported_w, self._slices_a_tick))
            else:
                sky = Sky(True, dice.chance(0.15), noon_s + dice.gauss(0, 1800))
                watts = watts.clip(0) if sky.is_cut_off else watts
        if period_s <= 120 and dice.chance(0.08):  # one reading in each period, and not its mean
            watts = np.repeat(watts[slices // 2 :: slices], slices)[: len(watts)]
        watts = held(watts, slices)
        if dice.chance(0.04 if self.scale is MINUTES else 0.3):
            step_w = dice.choice((10, 10, 20, 40, 40, 60 if self.scale is MINUTES else 100))
            watts = (watts / step_w).round() * step_w
        summary = summarised(watts, period_s, self._slices_a_tick)
        summary[DOUBT] = doubt_w
        return summary, sky

    def _solar(self, mixture: Mixture) -> tuple[Floats, float]:
        """In slices, and the time of day at which it centres."""
        dice, slice_s = self.dice, min(self._mixer.slice_s, _SUN_SLICE_S)
        first, count = mixture.first_s // slice_s, self._mixer.slices * self._mixer.slice_s // slice_s
        made = sunshine(dice, mixture.place, first + count, slice_s)[first:].astype(np.float32)
        made = means(made, self._mixer.slice_s // slice_s)
        turns = (mixture.first_s + self._mixer.slice_s * np.arange(len(made))) / DAY_S
        noon_s = float(np.angle(made[::3] @ np.exp(2j * np.pi * turns[::3]))) * DAY_S / 2 / np.pi
        return made * min(20_000, dice.about(4300, 0.6)), noon_s

    def _is_read(self, loads: Loads) -> Floats:
        """A history may have gaps, and may begin or end within the window."""
        dice, ticks = self.dice, self.scale.window_ticks
        is_read = np.isfinite(means(loads["real"], self._slices_a_tick)) if "real" in loads else np.ones(ticks, bool)
        cut = is_read.copy()
        if dice.chance(0.3):
            count = int(dice.uniform(1.8 * self.scale.day_ticks, ticks))
            first = dice.randrange(ticks - count + 1)
            cut[:first] = cut[first + count :] = False
        for _ in range(dice.choice((0, 0, 0, 1, 2, 6))):
            first = dice.randrange(ticks)
            cut[first : first + int(dice.spread(ticks / 400, ticks / 10))] = False
        return cut if cut.any() else is_read if is_read.any() else ~is_read

    def _first_s(self, mixture: Mixture) -> float:
        """Some homes are south of the equator, and some recordings have no true date."""
        dice = self.dice
        day = dice.uniform(0, YEAR_DAYS) if dice.chance(0.07) else mixture.place.first_day
        return float(round(day + dice.chance(0.08) * YEAR_DAYS / 2) * DAY_S + mixture.first_s)
