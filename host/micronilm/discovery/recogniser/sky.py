"""Notices panels from the meter alone: it exports, or sits at nothing, at the same hours of many days."""

import numpy as np

from micronilm.discovery.recogniser.features import FLOOR_W, NIGHT_HEIGHT, Floats, Sky
from micronilm.table.flows import NOISE_W
from micronilm.table.spans import Seconds
from micronilm.table.units import DAY_S

# How closely the times of day agree: 1 is one moment and 0 all day. The longest summer day's export gives 0.6.
_LEAST_AGREEMENT = 0.5
_LEAST_FLOORED_SHARE = 0.02


def sky_of(starts_s: Seconds, meter_w: Floats) -> Sky:
    """No panels if it neither exports nor is cut off, or if it does so at any hour, as a battery or a turbine may."""
    turns = np.exp(2j * np.pi * (starts_s % DAY_S) / DAY_S)
    export_w, is_floored = -meter_w * (meter_w < -NOISE_W), meter_w <= FLOOR_W
    exports = bool(export_w.any())
    if not exports and is_floored.mean() < _LEAST_FLOORED_SHARE:
        return Sky()
    centre = np.average(turns, weights=export_w if exports else is_floored)
    at_night = (turns * np.conj(centre)).real < NIGHT_HEIGHT * abs(centre)
    # A meter for the heating alone also reads nothing by day, but at night too, between its runs.
    if abs(centre) < _LEAST_AGREEMENT or (not exports and is_floored[at_night].sum() > 0.01 * at_night.sum()):
        return Sky()
    return Sky(hides_panels=True, is_cut_off=not exports, noon_s=float(np.angle(centre)) * DAY_S / 2 / np.pi)
