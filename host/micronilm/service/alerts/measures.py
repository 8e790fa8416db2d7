"""The figures that each alert goes by. They count only minutes that were read, so a gap changes none."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from micronilm.discovery.recogniser.features import FLOOR_W, Floats
from micronilm.service.hindsight.looking import Look
from micronilm.table.runs import DRAWING_W, Rules, runs_in, usual_pause_s
from micronilm.table.spans import Seconds

LEVELS_W = (500, 1000, 2000)  # above the base, for a load that is not recognised
HEATING = ("heat_pump", "heater")
RUN_FOR_HOURS = (*HEATING, "fridge", "car_charger", "water_heater")  # as long as they need, and stop by themselves

_LEVEL_PAUSE_S = 600
_LOW_SHARE = 0.02  # so that a dip or two do not set the base


@dataclass(frozen=True)
class Trace:
    """One load's minutes."""

    starts_s: Seconds
    watts: Floats
    rules: Rules = Rules(DRAWING_W, 0, usual_pause_s(""))
    recognised: Floats | None = None  # the recogniser's chance that it is on
    mains_w: Floats | None = None  # in which that saw it

    @property
    def chance(self) -> Floats:
        return (self.watts >= self.rules.on_w).astype(np.float32) if self.recognised is None else self.recognised

    @property
    def metered_w(self) -> Floats:
        return self.watts if self.mains_w is None else self.mains_w

    def between(self, since_s: float, until_s: float) -> "Trace":
        rows = slice(*self.starts_s.searchsorted([since_s, until_s]))
        return Trace(self.starts_s[rows], self.watts[rows], self.rules, self.chance[rows], self.metered_w[rows])

    def low_w(self) -> float:
        return float(np.quantile(self.watts, _LOW_SHARE))

    def runs(self) -> NDArray[np.int64]:
        return runs_in(self.starts_s, self.starts_s + 60, self.watts, self.rules)


def trace_of(look: Look, kinds: list[str], kind: str) -> Trace:
    """A meter that rests at 0 W, as under panels, says nothing of any load."""
    is_seen, rules = look.estimate.use_w > FLOOR_W, Rules(DRAWING_W, 0, usual_pause_s(kind))
    chance, mains_w = look.chance_of(kinds)[is_seen], look.estimate.use_w[is_seen]
    return Trace(look.starts_s[is_seen], look.watts_of(kinds)[is_seen], rules, chance, mains_w)


def unexplained(look: Look) -> dict[int, Trace]:
    """For each level, the load above the base that nothing which runs for hours accounts for."""
    watts = look.estimate.use_w - look.watts_of(RUN_FOR_HOURS)
    watts -= np.quantile(watts, _LOW_SHARE)
    return {level_w: Trace(look.starts_s, watts, Rules(level_w, 0, _LEVEL_PAUSE_S)) for level_w in LEVELS_W}


def keyed(by_account: Mapping[str, Trace], by_level: Mapping[int, Trace]) -> dict[str | int, Trace]:
    return dict([*by_account.items(), *by_level.items()])


def unheated(look: Look) -> Trace:
    return Trace(look.starts_s, look.estimate.use_w - look.watts_of(HEATING))
