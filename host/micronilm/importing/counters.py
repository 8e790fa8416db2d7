"""Energy counters, with their resets, small steps back and false readings, and net counters that run both ways."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from micronilm.importing.channel import Channel, Readings
from micronilm.importing.notes import Notes
from micronilm.importing.text.numbers import Floats
from micronilm.table.plausible import FALLS_OF_A_NET_COUNTER, LARGEST_STEP_BACK_WH, LEAST_JUMP_WH, RESET_SHARE
from micronilm.table.spans import Spans
from micronilm.table.units import DAY_S, HOUR_S, JOULES_PER_WH
from micronilm.wording import counted
from nilmcore.limits import MOST_WATTS

_WH_PER_KWH = 1000
_BRIDGED_OUTAGE_S = 3600  # the energy of a shorter outage is spread over it
_COARSE_W = 300
_LEAP = 4  # times a large step
_LEAST_EXPORT_SHARE = 0.002


def counter_spans(channel: Channel, readings: Readings, hold_s: int | None, notes: Notes) -> Spans:
    """Readings in Wh. Each rise is spread evenly over the time since the reading before."""
    timeline, name = readings.timeline, repr(channel.name)
    step_s = timeline.on_change_step_s if channel.layout.on_change else timeline.step_s
    times_s, wh, across_outage = _good_readings(channel, readings)
    if len(wh) < 2:
        return Spans(timeline.times_s[:1], timeline.times_s[:1], np.full(1, np.nan), step_s, timeline.is_regular)
    steps_s = np.diff(times_s)
    if _runs_backwards(wh):
        notes.add(f"{name} falls step after step, so it is a net counter, and its falls are sent to the grid.")
        rises_wh = _net_changes(times_s, wh)
    else:
        if falls := np.count_nonzero(wh[1:] < wh[:-1]):
            notes.add(f"{name} is reset or steps back {counted(falls, 'time')}; no energy counts twice.")
        rises_wh = rises_of(wh, LARGEST_STEP_BACK_WH)
    watts = rises_wh * JOULES_PER_WH / steps_s

    jumps = (np.abs(watts) > MOST_WATTS) & (np.abs(rises_wh) > LEAST_JUMP_WH)
    if jumps.sum() > 5 + len(jumps) // 10:
        jumps[:] = False  # more likely a wrong unit, which the check on the whole mains will name
    too_long = steps_s > hold_s if hold_s else across_outage & (steps_s > max(_BRIDGED_OUTAGE_S, 3 * timeline.step_s))
    for dropped, why in ((jumps, "in jumps that no house could draw"), (too_long, "in outages (see --hold)")):
        watts[dropped & (rises_wh != 0)] = np.nan
        if kwh := rises_wh[dropped].clip(min=0).sum() / _WH_PER_KWH:
            notes.add(f"{name} rose by {kwh:,.3f} kWh {why}, which is left out.")
    if (finest_w := watts.min(where=watts > 0, initial=np.inf)) > _COARSE_W and (watts == 0).any() and watts.any():
        notes.add(f"{name} counts in steps worth {finest_w:,.0f} W; a longer --period smooths them.")
    return Spans(times_s[:-1], times_s[1:], watts, step_s, timeline.is_regular)


def _good_readings(channel: Channel, readings: Readings) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Their times and values, and which steps between them pass over rows without one."""
    times_s, wh, file_ends_s = readings.timeline.times_s, readings.values, readings.timeline.file_ends_s
    if channel.layout.hourly_statistics:
        times_s, wh = _from_hourly_statistics(times_s, wh)
    if channel.layout.on_change and times_s[-1] < file_ends_s:
        times_s, wh = np.append(times_s, file_ends_s), np.append(wh, wh[-1])
    good = np.isfinite(wh)
    known = wh[good]
    believable = _believable(known)
    if _runs_backwards(known):  # its turns near zero look false too, but are no leaps
        changes = np.abs(np.diff(known))
        believable |= np.isin(
            known, known[1:][~believable[1:] & (changes > _LEAP * np.quantile(changes, 0.9))], invert=True
        )
    good[good] = believable
    return times_s[good], wh[good], np.diff(np.flatnonzero(good)) > 1


def _believable(readings: Floats) -> NDArray[np.bool_]:
    """False for a run of equal readings, mostly zeros, after which the counter goes on from where it was."""
    run_starts = np.diff(readings, prepend=np.nan) != 0
    levels = readings[run_starts]
    before, during, after = levels[:-2], levels[1:-1], levels[2:]
    far = (during < RESET_SHARE * before) | (RESET_SHARE * during > after)
    false = np.zeros(len(levels), bool)
    false[1:-1] = far & (after >= before) & (after - before < np.abs(during - before) / 20)
    return np.asarray(~false[np.cumsum(run_starts) - 1])


def rises_of(readings: Floats, largest_step_back: float) -> Floats:
    """The energy between each reading and the next. After a step back, nothing counts until it is made good."""
    changes = np.diff(readings)
    restarts = (changes < -largest_step_back) | (readings[1:] < RESET_SHARE * readings[:-1]) & (changes < 0)
    again = readings[1:][restarts]
    from_zero = again < readings[:-1][restarts] / 2  # otherwise it was corrected or replaced
    changes[restarts] = np.where(from_zero, again.clip(min=0), 0)
    highest = np.maximum.accumulate(np.concatenate([[0], changes.cumsum()]))
    return np.diff(highest)


def _runs_backwards(readings: Floats) -> bool:
    """A reset or a correction is one fall. Export is many, one after another."""
    changes = np.diff(readings)
    changes = changes[changes != 0]
    if len(changes) < FALLS_OF_A_NET_COUNTER:
        return False
    least_falls = -sliding_window_view(changes, FALLS_OF_A_NET_COUNTER).max(axis=1)
    rises = changes[changes > 0]
    return bool(
        least_falls.clip(min=0).sum() > _LEAST_EXPORT_SHARE * (np.median(rises) * len(rises) if len(rises) else 0)
    )


def _net_changes(times_s: Floats, readings: Floats) -> Floats:
    """The signed energy of each step. A step is a reset if counting it from zero fits its neighbours far better."""
    changes, steps_s = np.diff(readings), np.diff(times_s)
    rates = np.pad(changes / steps_s, 2, "reflect")
    usual = np.median(sliding_window_view(rates, 5), axis=1) * steps_s
    misfit_if_reset, misfit = np.abs(readings[1:] - usual), np.abs(changes - usual)
    # So may a step by which the counter passes zero. Resets are either large, or come at one hour of the day.
    fits_reset, is_large = misfit_if_reset < misfit / 2, misfit > _LEAP * np.quantile(np.abs(changes), 0.9)
    hours = (times_s[1:] % DAY_S // HOUR_S).astype(np.intp)
    on_the_hour = times_s[1:] // HOUR_S > (times_s[:-1] - 1) // HOUR_S
    is_daily = np.bincount(hours[fits_reset & on_the_hour], minlength=24) > max(1, np.ptp(times_s) / DAY_S / 3)
    is_reset = fits_reset & is_large | on_the_hour & is_daily[hours] & (misfit_if_reset < 2 * misfit)
    return np.where(is_reset, readings[1:], changes)


def _from_hourly_statistics(times_s: Floats, readings: Floats) -> tuple[Floats, Floats]:
    """Move the leading rows that fall on whole hours to the end of their hour, where the reading was taken."""
    off_the_hour = np.flatnonzero(times_s % HOUR_S)
    hourly = off_the_hour[0] if len(off_the_hour) else len(times_s)
    if hourly < 2:
        return times_s, readings
    moved_s = times_s[:hourly] + HOUR_S
    kept = np.searchsorted(moved_s, times_s[hourly]) if hourly < len(times_s) else hourly
    return np.concatenate([moved_s[:kept], times_s[hourly:]]), np.concatenate([readings[:kept], readings[hourly:]])
