"""From what passes the meter to what the house uses: generation is added back, and false readings go."""

import numpy as np

from micronilm.recordings.notes import Notes, counted, listed, moment
from micronilm.recordings.numbers import Floats
from micronilm.recordings.options import NeedsFlag
from nilmcore.limits import MOST_WATTS

_NOISE_W = 20  # a clamp on an idle cable may read this far below zero
_NEGLIGIBLE_SHARE = 0.002  # of the energy
_MOST_SPIKES_SHARE = 0.002  # of the rows


def sends_power_out(net_w: Floats) -> bool:
    return bool(-net_w[net_w < -_NOISE_W].sum() > _NEGLIGIBLE_SHARE * net_w[net_w > 0].sum())


def generation_needed(net_w: Floats, times_s: Floats, candidates: list[str]) -> NeedsFlag:
    lowest = np.nanargmin(net_w)
    perhaps = f" (perhaps {listed(candidates)})" if candidates else ""
    return NeedsFlag(
        f"the mains is negative, down to {net_w[lowest]:,.0f} W at {moment(times_s[lowest])} UTC, which means solar, "
        f"a battery or a reversed clamp. Name the generation with --generation COLUMN{perhaps} to add it back, "
        "or count only what is drawn with --import-only"
    )


def with_generation(net_w: Floats, generation_w: Floats, notes: Notes) -> Floats:
    known = np.flatnonzero(np.isfinite(generation_w))
    if not len(known):
        raise NeedsFlag("the generation and the mains have no time in common; check --generation and --timezone")
    if np.nanmax(generation_w) < -np.nanmin(generation_w) / 20:
        notes.add("The generation is counted below zero, so its sign was turned.")
        generation_w = -generation_w
    asleep = np.isnan(generation_w) & (net_w >= 0)  # an inverter that is off at night reports nothing
    asleep[: known[0]] &= abs(generation_w[known[0]]) < 5 * _NOISE_W
    asleep[known[-1] :] &= abs(generation_w[known[-1]]) < 5 * _NOISE_W
    if asleep.any():
        notes.add(f"The generation is not known in {counted(asleep.sum(), 'row')} that draw power, and counts as 0.")
    return net_w + np.where(asleep, 0, generation_w)


def within_limits(mains_w: Floats, times_s: Floats, notes: Notes) -> Floats:
    """Below zero becomes zero, and a rare reading past the limit becomes unknown."""
    spikes = mains_w > MOST_WATTS
    if spikes.any():
        what = f"{counted(spikes.sum(), 'row')} above the limit of {MOST_WATTS:,} W"
        first = f"first {mains_w[spikes][0]:,.0f} W at {moment(times_s[spikes][0])} UTC"
        if spikes.mean() > _MOST_SPIKES_SHARE:
            raise NeedsFlag(f"the mains has {what}, {first}; check --unit, or give a coarse counter a longer --period")
        notes.add(f"Dropped {what}, {first}.")
    if negative := np.count_nonzero(mains_w < 0):
        notes.add(f"The mains is below zero in {counted(negative, 'row')}, down to {np.nanmin(mains_w):,.0f} W: now 0.")
    mains_w = mains_w.clip(min=0)
    mains_w[spikes] = np.nan
    return mains_w
