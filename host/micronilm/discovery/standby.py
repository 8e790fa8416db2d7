"""What is always on, told apart from heating that runs day and night."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import minimum_filter1d, percentile_filter, uniform_filter1d

from micronilm.discovery.recogniser.features import Floats
from micronilm.discovery.recogniser.recognising import Recognised, Recognition

_DAY_MINUTES = 1441
_LOW_PERCENT = 10
_BUSY_SHARE = 0.5  # of the day, from which a heat pump may be what holds the lowest level up
_LEAST_LIFT_W = 150


def standby_beside(recognition: Recognition) -> tuple[Floats, list[Recognised]]:
    """What is always on in each minute, and the appliances."""
    always_on_w, appliances = _lowest_of_the_day(recognition.use_w), list(recognition.appliances)
    if heating := [position for position, one in enumerate(appliances) if one.kind in ("heat_pump", "heater")]:
        position = max(heating, key=lambda position: appliances[position].watts.sum())
        always_on_w, watts = _beside_a_heat_pump(recognition.use_w, appliances[position].watts)
        appliances[position] = replace(appliances[position], watts=watts)
    return always_on_w, appliances


def _lowest_of_the_day(mains_w: Floats) -> Floats:
    return np.asarray(minimum_filter1d(mains_w, _DAY_MINUTES))


def _beside_a_heat_pump(mains_w: Floats, heat_pump_w: Floats) -> tuple[Floats, Floats]:
    """What is always on, and the heat pump with its share of the lowest level.

    The network sees a few days at a time, and so takes most of a level that is never left for standby. The quietest
    days of the whole history show how much of it is.
    """
    base_w = _lowest_of_the_day(mains_w)
    usual_w = np.percentile(base_w, _LOW_PERCENT)
    is_busy = uniform_filter1d((heat_pump_w > 0).astype(np.float32), _DAY_MINUTES) > _BUSY_SHARE
    left_w = percentile_filter(mains_w - heat_pump_w, _LOW_PERCENT, _DAY_MINUTES)
    always_on_w = np.minimum(base_w, left_w).clip(0)
    lift_w = (always_on_w - usual_w) * (is_busy & (always_on_w > usual_w + _LEAST_LIFT_W))
    return always_on_w - lift_w, heat_pump_w + lift_w
