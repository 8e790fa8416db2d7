"""What a file shows of the zone that its clock keeps."""

import re
from datetime import UTC, tzinfo

import numpy as np
import pandas as pd

from micronilm.importing.text.names import words
from micronilm.importing.text.numbers import Floats
from micronilm.importing.text.stamps import Times
from micronilm.table.units import DAY_S
from micronilm.table.zones import find_zone

_METERS_STEPS_S = (300, 600, 900, 1800, 3600)


def zone_in_header(name: str) -> tzinfo | None:
    """The zone of `Time Bucket (America/New_York)` or `Date/time UTC`."""
    stated = re.search(r"[(\[（](\w+/.+|(?:UTC|GMT)[-+][\d:]+)[)\]）]", name, re.IGNORECASE)
    if stated:
        return find_zone(stated[1])
    return UTC if {"utc", "gmt"} & set(words(name).split()) or name.endswith("UTC") else None


def ends_each_interval(times: Times) -> bool:
    """Whole days that run from 00:15 to 00:00 are stamped with their intervals' ends, whatever the heading says."""
    if not times.offsets_s:
        return False
    first_s, last_s = np.fmin.reduce(times.seconds), np.fmax.reduce(times.seconds)
    step_s = times.seconds.min(where=times.seconds > first_s, initial=np.inf) - first_s
    if step_s not in _METERS_STEPS_S:
        return False
    return all(any((at_s + each_s) % DAY_S == 0 for each_s in times.offsets_s) for at_s in (first_s - step_s, last_s))


def repeated_autumn_hour(wall_s: Floats) -> float | None:
    """When the hour begins that a clock change repeats in this series, if it seems to hold one."""
    back = np.flatnonzero(np.diff(wall_s) <= 0)
    if not 0 < len(back) <= 3600:
        return None
    again = pd.to_datetime(wall_s[back + 1], unit="s")
    at_a_change = again.month.isin([4, 10, 11]) & (again.day_of_week == 6) & again.hour.isin([1, 2, 3])
    return float(wall_s[back[0] + 1]) if at_a_change.all() else None
