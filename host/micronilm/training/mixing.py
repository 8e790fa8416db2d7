"""The loads of one window: a simulated home, a mixture of several, or a real home with simulated loads added."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from micronilm.discovery.recogniser.features import SLICE_S, Floats
from micronilm.discovery.recogniser.scales import MINUTES, Scale
from micronilm.home.kinds import KINDS, LARGE, STRANGER
from micronilm.households import background, car, heaters
from micronilm.households.dice import Dice, WideDice
from micronilm.households.homes import loads_of
from micronilm.households.household import Household, Recorded
from micronilm.households.place import Place, Region, any_place
from micronilm.table.units import DAY_S
from micronilm.training.recordings import Recording

Loads = dict[str, Floats]

_KEPT_HOMES = 400  # of each region
_WINDOWS_A_HOME = 12  # simulating a home takes longer than learning from it
_CLIMATE = ("heat_pump", "blower", "heater", "furnace")
_TOGETHER = (_CLIMATE, ("washing_machine", "dryer"))
_GROUPS = (*_TOGETHER, *((name,) for name in (*KINDS, STRANGER, "small", "rest") if name not in sum(_TOGETHER, ())))
_SMALL = {"standby", "lighting", "bustle", "screen", "small_thermostat", "ventilation"}
_STRANGERS = {"pool_pump", "hot_tub", "sauna", "workshop"}
_UNATTENDED = {*_CLIMATE, "water_heater"}
_REGIONS = {Region.BRITAIN: 0.3, Region.CONTINENT: 0.32, Region.NORTH_AMERICA: 0.38}
_MOST_SHIFT_S = 6000
_HEATING_WEATHER_C = 11


class Mixture(NamedTuple):
    loads: Loads  # in slices. A kind is NaN where a real home may have it unmetered, within "real"
    place: Place
    first_s: int  # after the household's midnight
    finest_s: int = 0  # the period at which a real home was read


class Mixer:
    def __init__(self, dice: Dice, scale: Scale, recorded: Recorded) -> None:
        self._dice, self._recorded = dice, recorded
        self.slice_s = SLICE_S if scale is MINUTES else scale.tick_s
        self.slices = scale.window_ticks * scale.tick_s // self.slice_s
        self._days = self.slices * self.slice_s // DAY_S + 2 + (scale is not MINUTES)
        self._kept: dict[Region, deque[tuple[Loads, Place]]] = {region: deque(maxlen=_KEPT_HOMES) for region in Region}
        for region in [*Region] * 10:
            self._simulate(region)

    def simulated(self) -> Mixture:
        dice = self._dice
        return self._home_in(dice.choices(list(_REGIONS), list(_REGIONS.values()))[0], _GROUPS)

    def look_alike(self) -> Mixture:
        """A home that charges storage heaters, or a car. Ordinary ones hold too few to learn the difference from."""
        dice = self._dice
        region, is_heated = dice.choice((Region.CONTINENT, Region.CONTINENT, Region.BRITAIN)), dice.chance(0.8)
        home = self._household(region)
        while is_heated and home.place.usual_c(np.zeros(1)) > _HEATING_WEATHER_C:
            home = self._household(region)
        charged = {"heater": heaters.night_heating(home)} if is_heated else {}
        if not is_heated or dice.chance(0.05):
            charged["car_charger"] = car.car_charger(home)
        mixture = self._home_in(region, [group for group in _GROUPS if group not in (_CLIMATE, ("car_charger",))])
        rows = slice(first := mixture.first_s // self.slice_s, first + self.slices)
        mixture.loads.update({kind: watts[rows].astype(np.float32) for kind, watts in charged.items()})
        return mixture._replace(place=home.place)

    def _home_in(self, region: Region, groups: Sequence[tuple[str, ...]]) -> Mixture:
        dice = self._dice
        if dice.chance(1 / _WINDOWS_A_HOME):
            self._simulate(region)
        first_s = dice.randrange(DAY_S)
        mixture = self._mixed(region, groups, first_s, swapped_share=dice.choice((0.2, 0.6, 1)))
        loads = mixture.loads
        if dice.chance(0.12 if region == Region.CONTINENT else 0.02):  # a holiday home, or the heating's own meter
            share = dice.sometimes(0.7, 0.05, 0.5)
            for name in loads.keys() - _UNATTENDED:
                loads[name] = loads[name] * (share if name == "small" else name == "fridge" and share > 0)
        elif dice.chance(0.4):
            clutter_w = self._mixed(region, [("small",)], first_s).loads["small"]
            loads["clutter"] = dice.uniform(0.4, 1.3) * (clutter_w - clutter_w.min())
        return mixture

    def noise(self) -> Mixture:
        home = self._household(Region.BRITAIN)
        return Mixture({"rest": background.noise(home)[: self.slices].astype(np.float32)}, home.place, 0)

    def real(self, recording: Recording, kinds: Sequence[str]) -> Mixture:
        """Resized and a little faster or slower, since there are so few that they would be learned by heart."""
        dice = self._dice
        pace = (1 if recording.period_s > SLICE_S else dice.about(1, 0.1)) * self.slice_s / recording.slice_s
        read = np.flatnonzero(np.isfinite(recording.mains_w))
        per_row = max(1, recording.period_s // recording.slice_s)
        start = dice.choice(read[: max(1, len(read) - int(pace * self.slices) // 2)]) // per_row * per_row
        rows = start + (pace * np.arange(self.slices) + 1e-6).astype(np.intp)
        if len(read) * recording.slice_s < 2 * DAY_S:  # too short for a window, and so repeated
            rows = read[rows % len(read)]
        rest_w = np.where(rows < len(recording.mains_w), recording.mains_w.take(rows, mode="clip"), np.nan)
        strength, unmetered = dice.about(1, 0.1), np.full(self.slices, np.nan, np.float32)
        loads: Loads = dict.fromkeys(kinds, unmetered)
        for kind in kinds:
            if kind in recording.kinds_w:
                watts = recording.kinds_w[kind].take(rows, mode="clip")
                loads[kind], rest_w = watts * dice.about(strength, 0.03), rest_w - np.nan_to_num(watts)
        loads["real"] = rest_w * strength + dice.spread(1, 200)
        region = dice.choice([*Region, Region.BRITAIN])
        first_day, first_s = divmod(recording.first_s + int(start) * recording.slice_s, DAY_S)
        groups = [group for group in _GROUPS if dice.chance(0.35 if group[0] in LARGE else 0.2)]
        added = self._mixed(region, groups, first_s)
        loads |= {f"added {name}": watts for name, watts in added.loads.items()}
        place = added.place if added.loads.keys() & {*_CLIMATE} else added.place._replace(first_day=first_day)
        return Mixture(loads, place, added.first_s, recording.period_s)

    def _household(self, region: Region) -> Household:
        ratings = self._dice.choice((Dice, WideDice))(self._dice.getrandbits(32))
        return Household(ratings, self._dice, region, self._days, self.slice_s, self._recorded, travels=True)

    def _simulate(self, region: Region) -> None:
        home = self._household(region)
        loads: Loads = {}
        for kind, watts in loads_of(home):
            group = "small" if kind in _SMALL else STRANGER if kind in _STRANGERS else "rest"
            group = kind if kind in (*KINDS, *_CLIMATE) else group
            loads[group] = loads.get(group, 0) + watts.astype(np.float32)
        self._kept[region].append((loads, home.place))

    def _mixed(
        self, region: Region, groups: Sequence[tuple[str, ...]], first_s: int, swapped_share: float = 1
    ) -> Mixture:
        """Some groups from one home of the region, and each of the rest from another, at about the same time of day."""
        dice, kept = self._dice, self._kept[region]
        host, place, start = dice.choice(kept), any_place(dice, region), first_s // self.slice_s
        loads: Loads = {}
        for group in groups:
            is_swapped = dice.chance(swapped_share)
            lent, lenders_place = dice.choice(kept) if is_swapped else host
            first = start + is_swapped * dice.randrange(_MOST_SHIFT_S // self.slice_s)
            strength = dice.about(1, 0.25 if group == ("small",) else 0.12 if group[0] in LARGE else 0.04)
            loads |= {name: strength * lent[name][first : first + self.slices] for name in group if name in lent}
            place = lenders_place if group == _CLIMATE else place
        return Mixture(loads, place, start * self.slice_s)
