"""Panels that have no meter, as the recogniser sees them in the stored readings of the grid."""

import math

import numpy as np

from micronilm.discovery.recogniser.estimating import one_look
from micronilm.discovery.recogniser.features import MEAN, NIGHT_HEIGHT, Sky, shown
from micronilm.discovery.recogniser.recognising import FEWEST_MINUTES
from micronilm.discovery.recogniser.scales import MINUTES
from micronilm.discovery.recogniser.sky import sky_of
from micronilm.discovery.recogniser.weights import chosen_weights
from micronilm.discovery.solar import Sunshine
from micronilm.service.history import History
from micronilm.service.stored_minutes import stored_minutes
from micronilm.table.flows import sends_power_out
from micronilm.table.units import DAY_S, HOUR_S

_HOURS_BEFORE = 56  # in a window; the other 12 follow the time that is asked about


class Panels:
    def __init__(self, history: History, sky: Sky) -> None:
        self._history, self.sky, self._weights = history, sky, chosen_weights()

    @classmethod
    def found_in(cls, history: History, hours: list[int]) -> "Panels | None":
        minutes = stored_minutes(history, hours, signed=True)
        net_w = minutes.summary[MEAN]
        if len(net_w) < FEWEST_MINUTES or not sends_power_out(net_w):
            return None
        sky = sky_of(minutes.starts_s, net_w)
        return cls(history, sky) if sky.hides_panels else None

    def may_shine(self, unix_s: int) -> bool:
        return math.cos(2 * math.pi * (unix_s - self.sky.noon_s) / DAY_S) >= NIGHT_HEIGHT

    def sunshine_from(self, unix_s: int) -> Sunshine | None:
        """For the hours that follow, as far as they are stored."""
        first_hour = unix_s // HOUR_S - _HOURS_BEFORE
        hours = [*range(first_hour, first_hour + MINUTES.window_ticks // 60)]
        minutes = stored_minutes(self._history, hours, signed=True)
        if not len(places := minutes.starts_s // 60 - 60 * first_hour):
            return None
        summary = np.full((len(minutes.summary), MINUTES.window_ticks), np.nan, np.float32)
        summary[:, places] = minutes.summary
        window, weights = shown(summary, MINUTES, first_hour * HOUR_S, self.sky), self._weights
        on_w = np.array([*weights.on_w.values()], np.float32)
        return Sunshine(minutes, one_look(MINUTES, window, 0 * on_w, weights.networks[MINUTES], on_w).use_w[places])
