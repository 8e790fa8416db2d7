"""Windows to learn from: simulated homes, mixtures of them, and real homes with simulated loads added."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from micronilm.discovery.recogniser.features import MEAN, SLICE_S, SLICES_A_MINUTE, Floats, features_of, summarised
from micronilm.discovery.recogniser.kinds import KINDS
from micronilm.discovery.recogniser.network import WINDOW_MINUTES
from micronilm.households import background
from micronilm.households.dice import Dice
from micronilm.households.homes import loads_of
from micronilm.households.household import DAY_MINUTES, Household, Region
from tools.recogniser.open_data import RealHome, recorded_runs

Loads = dict[str, Floats]

_WINDOW = WINDOW_MINUTES * SLICES_A_MINUTE
_SIMULATED_DAYS = 4
_KEPT_HOMES = 500  # of each region
_WINDOWS_A_HOME = 6  # simulating a home takes longer than learning from it
_TOGETHER = (("washing_machine", "dryer"), ("heat_pump", "blower"))
_GROUPS = (*_TOGETHER, *((kind,) for kind in KINDS if kind not in sum(_TOGETHER, ())), ("small",), ("rest",))
_SMALL = {"standby", "lighting", "screen", "small_thermostat"}
_REGIONS = {Region.BRITAIN: 0.33, Region.CONTINENT: 0.24, Region.NORTH_AMERICA: 0.43}
_PERIODS_S = {10: 0.28, 20: 0.02, 30: 0.03, 60: 0.58, 120: 0.02, 300: 0.035, 900: 0.035}
_HINTED_SHARE = 0.5
_FALSE_HINT_SHARE = 0.04  # of the kinds that a home lacks
_MOST_STANDBY_W = 20  # the mains cannot tell whose it is
# The reactive power that each load may have, for each of its first 400 watts.
_VARS_A_WATT = {"fridge": (0, 1.1), "washing_machine": (0, 1.5), "dishwasher": (0, 0.3), "small": (-0.7, 0.2)}


class Example(NamedTuple):
    features: Floats  # (minutes, features)
    hints: Floats
    mains_w: Floats
    base_w: Floats
    kinds_w: Floats  # (minutes, kinds)
    known: Floats  # by kind: 1, or 0 where a real home may have it unmetered


class Examples:
    def __init__(self, seed: int, real: Sequence[RealHome], real_share: float, noise_share: float) -> None:
        self._dice = Dice(seed)
        self._real, self._real_share, self._noise_share = real, real_share, noise_share
        self._real_weights = [min(len(home.mains_w) / _WINDOW, 10) ** 0.75 for home in real]
        self._recorded = recorded_runs(real)
        self._kept: dict[Region, deque[Loads]] = {region: deque(maxlen=_KEPT_HOMES) for region in Region}
        for region in [*Region] * 20:
            self._simulated(region)

    def batch(self, windows: int) -> Example:
        return Example(*map(np.stack, zip(*(self._example() for _ in range(windows)), strict=True)))

    def _example(self) -> Example:
        dice = self._dice
        known, finest_s = KINDS, SLICE_S
        if dice.chance(self._real_share):
            home = dice.choices(self._real, self._real_weights)[0]
            loads, known, finest_s = self._from_real(home), tuple(home.kinds_w), home.period_s
        elif dice.chance(self._noise_share):
            loads = {"rest": background.noise(self._household(Region.BRITAIN))[:_WINDOW].astype(np.float32)}
        else:
            region = dice.choices(list(_REGIONS), list(_REGIONS.values()))[0]
            fresh = dice.chance(1 / _WINDOWS_A_HOME)
            loads = self._window(self._simulated(region), self._any_start()) if fresh else self._mixed(region, _GROUPS)
            if dice.chance(0.4):
                clutter_w = self._mixed(region, [("small",)])["small"]
                loads["clutter"] = dice.uniform(0.4, 1.3) * (clutter_w - clutter_w.min())
            if dice.chance(0.3):
                loads["reactive"] = self._added_by_a_bare_clamp(loads)
            loads["noise"] = dice.spread(0.7, 9) * dice.arrays.standard_normal(_WINDOW, np.float32)
        period_s = max(finest_s, dice.choices(list(_PERIODS_S), list(_PERIODS_S.values()))[0])
        summary = summarised(self._as_metered(sum(loads.values(), np.zeros(1, np.float32)), period_s), period_s)
        kinds_w = np.zeros((WINDOW_MINUTES, len(KINDS)), np.float32)
        for column, kind in enumerate(KINDS):
            if kind in loads:
                watts = held(means(loads[kind], SLICES_A_MINUTE), max(1, period_s // 60))
                kinds_w[:, column] = (watts - min(_MOST_STANDBY_W, float(np.quantile(watts, 0.02)))).clip(0)
        features, base_w = features_of(summary)
        is_known = np.isin(KINDS, known).astype(np.float32)
        return Example(features, self._hints(loads) * is_known, summary[MEAN], base_w, kinds_w, is_known)

    def _hints(self, loads: Loads) -> Floats:
        dice = self._dice
        told = dice.chance(_HINTED_SHARE) * dice.uniform(0.3, 1.2)
        has = [(kind in loads and loads[kind].any()) or dice.chance(_FALSE_HINT_SHARE) for kind in KINDS]
        return np.array([dice.chance(told) * (1 if owned else -1) for owned in has], np.float32)

    def _added_by_a_bare_clamp(self, loads: Loads) -> Floats:
        """With no voltage input a meter reads apparent power, in which a motor's step depends on what else is on."""
        shares = {name: self._dice.uniform(*ends) for name, ends in _VARS_A_WATT.items() if name in loads}
        real_w = sum(loads.values())
        return np.asarray(np.hypot(real_w, sum(loads[name].clip(max=400) * shares[name] for name in shares)) - real_w)

    def _household(self, region: Region) -> Household:
        return Household(self._dice, self._dice, region, _SIMULATED_DAYS, SLICE_S, self._recorded, travels=True)

    def _simulated(self, region: Region) -> Loads:
        loads: Loads = {}
        for kind, watts in loads_of(self._household(region)):
            group = kind if kind in (*KINDS, "blower") else "small" if kind in _SMALL else "rest"
            loads[group] = loads.get(group, 0) + watts.astype(np.float32)
        self._kept[region].append(loads)
        return loads

    def _any_start(self) -> int:
        return self._dice.randrange(DAY_MINUTES * SLICES_A_MINUTE)

    def _window(self, loads: Loads, start: int, strength: float = 1) -> Loads:
        return {name: strength * watts[start : start + _WINDOW] for name, watts in loads.items()}

    def _mixed(self, region: Region, groups: Sequence[tuple[str, ...]]) -> Loads:
        """Each group from another home of the region, at about the same time of day."""
        dice, start = self._dice, self._any_start()
        loads: Loads = {}
        for group in groups:
            lender = dice.choice(self._kept[region])
            lent = {name: lender[name] for name in group if name in lender}
            strength = dice.about(1, 0.25 if group == ("small",) else 0.04)
            loads |= self._window(lent, start + dice.randrange(100 * SLICES_A_MINUTE), strength)
        return loads

    def _from_real(self, home: RealHome) -> Loads:
        """Resized and a little faster or slower, since there are so few that they would be learned by heart."""
        dice = self._dice
        pace = 1 if home.period_s > SLICE_S else dice.about(1, 0.1)
        start = SLICES_A_MINUTE * dice.randrange(len(home.mains_w) // SLICES_A_MINUTE)
        rows = (start + pace * np.arange(_WINDOW)).astype(np.intp) % len(home.mains_w)
        loads = {kind: watts[rows] for kind, watts in home.kinds_w.items()}
        rest_w = home.mains_w[rows] - sum(loads.values())
        strength = dice.about(1, 0.1)
        loads = {kind: watts * dice.about(strength, 0.03) for kind, watts in loads.items()}
        loads["real"] = rest_w * strength + dice.spread(1, 200)
        added = [group for group in _GROUPS if set(group) & {*home.kinds_w, "small", "rest"} and dice.chance(0.3)]
        for name, watts in self._mixed(dice.choice([home.region, home.region, *Region]), added).items():
            loads[name] = loads.get(name, 0) + watts
        return loads

    def _as_metered(self, watts: Floats, period_s: int) -> Floats:
        """On a wandering voltage; as means over the period, or as one reading in each."""
        dice, slices = self._dice, period_s // SLICE_S
        knots = np.arange(0, _WINDOW + SLICES_A_MINUTE, SLICES_A_MINUTE)
        supply = 1 + dice.spread(0.001, 0.014) * dice.wander(len(knots), dice.spread(1, 100))
        watts = (watts * np.interp(np.arange(_WINDOW), knots, supply)).astype(np.float32).clip(0)
        if dice.chance(0.03):
            step_w = dice.choice((10, 10, 20, 60))
            watts = (watts / step_w).round() * step_w
        if period_s <= 120 and dice.chance(0.08):
            return np.repeat(watts[slices // 2 :: slices], slices)[:_WINDOW]
        return held(watts, slices)


def means(watts: Floats, count: int) -> Floats:
    return np.asarray(np.resize(watts, (-(-len(watts) // count), count)) @ np.full(count, 1 / count, np.float32))


def held(watts: Floats, count: int) -> Floats:
    return np.repeat(means(watts, count), count)[: len(watts)] if count > 1 else watts
