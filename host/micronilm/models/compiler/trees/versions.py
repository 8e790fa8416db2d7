"""Versions of a recording to learn from: the home as it was, and as it might be.

A fortnight holds few runs of a dishwasher, and no day without the fridge. Versions set each run against other
backgrounds, at other voltages and among strangers, and take appliances away for days.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter

from micronilm.models.closeness import ON_WATTS
from micronilm.models.compiler.trees.recording import Floats, Recording, is_cycling
from micronilm.models.compiler.trees.simulated import more_runs, strangers
from micronilm.table.units import DAY_S
from nilmcore.limits import MOST_WATTS

SWITCH_W = 40

_HOUSE_GAIN = 0.06  # supply voltage and clamp error move every load together
_OWN_GAIN = 0.04
_PACE = 0.1
_SKEW_READINGS = 7

_ABSENCE_S = 3 * DAY_S
_ABSENT_SHARE = 0.16  # more would book less to what is gone, and less to what is there
_CYCLING_ABSENT_SHARE = 0.3
_REPLACED_SHARE = 0.3  # of a cycling appliance's absences
_REPLACEMENT_GAINS = (0.35, 0.5, 0.65, 1.6, 2)


def versions(recording: Recording, random: np.random.Generator) -> Iterator[Recording]:
    """Without end. Half keep the real mix, since only that shows which loads go together."""
    yield recording
    background_w = _background(recording)
    for apart in cycle((True, False)):
        remixed = _remixed(recording, background_w, random, apart=apart)
        yield _varied(_among_strangers(_with_absences(remixed, random), random), random)
        yield _varied(_with_absences(recording, random), random)


def _background(recording: Recording) -> Floats:
    """What no plug measured, without the spikes left where a plug and the mains saw a switch at different times."""
    metered_w = np.nansum(recording.parts_w, axis=0)
    rest_w = recording.mains_w.astype(np.float32) - metered_w
    near_switch = maximum_filter1d(np.abs(np.diff(metered_w, prepend=metered_w[0])) > SWITCH_W, 3)
    rest_w = np.where(near_switch, median_filter(rest_w, _SKEW_READINGS), rest_w)
    return np.asarray(np.maximum(rest_w, np.percentile(rest_w, 1)), np.float32)


def _remixed(recording: Recording, background_w: Floats, random: np.random.Generator, *, apart: bool) -> Recording:
    """The appliances moved by about whole days against the background, together or `apart`.

    Each keeps to the rows in which it is known, since in the others it is part of the background.
    """
    day, parts_w, shifts = DAY_S // recording.period_s, recording.parts_w.copy(), None
    for appliance, part_w in enumerate(parts_w):
        if apart or shifts is None:
            shifts = random.random(), random.integers(-day // 24, day // 24 + 1)
        known = ~np.isnan(part_w)
        days = 1 + int(shifts[0] * max(1, known.sum() // day - 1))
        part_w[known] = np.roll(part_w[known], days * day + shifts[1]) * _gain(_OWN_GAIN, random)
        if apart and (runs_w := more_runs(recording, appliance, random)) is not None:
            np.maximum(part_w, runs_w, out=part_w)
    return replace(recording, mains_w=(background_w + np.nansum(parts_w, axis=0)).astype(np.int32), parts_w=parts_w)


def _with_absences(recording: Recording, random: np.random.Generator) -> Recording:
    """Each appliance is gone for days at a time. A model that has never seen that books it from habit.

    One that cycles may be replaced, by one with its rhythm and another power. Any other leaves its standby behind,
    since nothing in the mains tells its absence from a rest.
    """
    mains_w, parts_w = recording.mains_w.astype(np.float32), recording.parts_w.copy()
    rows = _ABSENCE_S // recording.period_s
    for part_w, label in zip(parts_w, recording.labels, strict=True):
        cycles = is_cycling(part_w, recording.period_s)
        if not cycles and not label.origin.is_measured:  # its labels miss runs, which is lesson enough
            continue
        resting = part_w[part_w <= np.fmin.reduce(part_w) + ON_WATTS]
        left_w = 0 if cycles or not len(resting) else resting.mean()
        for first in range(-random.integers(rows), len(recording), rows):
            if random.random() < (_CYCLING_ABSENT_SHARE if cycles else _ABSENT_SHARE):
                absence = slice(max(first, 0), first + rows)
                gain = random.choice(_REPLACEMENT_GAINS) if cycles and random.random() < _REPLACED_SHARE else 0
                gone_w = np.fmax(part_w[absence] - left_w, 0)
                mains_w[absence] += gone_w * (gain - 1)
                part_w[absence] -= gone_w
    return replace(recording, mains_w=mains_w.clip(min=0).astype(np.int32), parts_w=parts_w)


def _among_strangers(recording: Recording, random: np.random.Generator) -> Recording:
    """Fewer if some labels are guesses, since their missed runs are look-alikes already."""
    count = 2 if all(label.origin.is_measured for label in recording.labels) else 1
    return replace(recording, mains_w=recording.mains_w + strangers(recording, count, random).astype(np.int32))


def _varied(recording: Recording, random: np.random.Generator) -> Recording:
    """The same home on another voltage, and a little faster or slower."""
    order = (np.arange(len(recording)) * _gain(_PACE, random)).astype(np.int64) % len(recording)
    gain = _gain(_HOUSE_GAIN, random)
    mains_w = (recording.mains_w[order] * gain).clip(0, MOST_WATTS).astype(np.int32)
    parts_w = recording.parts_w.take(order, axis=1) * gain
    return replace(recording, minutes=recording.minutes[order], mains_w=mains_w, parts_w=parts_w)


def _gain(spread: float, random: np.random.Generator) -> float:
    return 1 + float(random.uniform(-spread, spread))
