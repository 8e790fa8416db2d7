"""The training table as arrays, less what a faulty plug wrote into it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from micronilm.models.batch import Ints, minutes_of_day
from micronilm.models.closeness import ON_WATTS
from micronilm.models.compiler.labels import Label
from micronilm.table.frames import appliance_names
from micronilm.table.spans import after_gap

_log = logging.getLogger(__name__)

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

_SILENT_S = 6 * 3600
_SILENT_SPELLS = 6  # a plug has dropped out if it is still for this many of its appliance's long spells
_FEWEST_SPELLS = 20
_SHORTEST_SPELL_S = 300
_BUSY_SHARE = 0.15
_CYCLE_S = 3 * 3600
_CYCLING_SHARE = 0.85  # of spells that long, in which it switches
_SKEW_READINGS = 5  # plugs and mains are not read at the same instant


@dataclass(frozen=True)
class Recording:
    period_s: int
    minutes: Ints
    mains_w: Ints
    parts_w: Floats  # (appliances, readings), NaN where not known
    follows_gap: Mask
    labels: Sequence[Label]

    def __len__(self) -> int:
        return len(self.mains_w)

    def only(self, keep: Mask) -> "Recording":
        follows_gap = self.follows_gap | np.append(True, ~keep[:-1])
        return replace(
            self,
            minutes=self.minutes[keep],
            mains_w=self.mains_w[keep],
            parts_w=np.compress(keep, self.parts_w, axis=1),
            follows_gap=follows_gap[keep],
        )

    @property
    def misses_runs(self) -> Mask:
        """For each appliance, whether its labels are guesses at runs that come now and then."""
        appliances = zip(self.labels, self.parts_w, strict=True)
        return np.array([not (label.origin.is_measured or is_cycling(w, self.period_s)) for label, w in appliances])


def is_cycling(watts: Floats, period_s: int) -> bool:
    """Whether it switches by day and by night, as a fridge does and a lamp or a kettle does not."""
    known_w, rows = watts[~np.isnan(watts)], _CYCLE_S // period_s
    spells_w = known_w[: len(known_w) // rows * rows].reshape(-1, rows)
    return bool((np.ptp(spells_w, axis=1) > 2 * ON_WATTS).sum() > _CYCLING_SHARE * len(spells_w))


def clean_recording(table: pd.DataFrame, labels: Sequence[Label], period_s: int) -> Recording:
    times_s, mains_w = table["time"].to_numpy(), np.array(table["mains"], np.int32)
    ceiling_w = maximum_filter1d(mains_w, _SKEW_READINGS).astype(np.float32)
    parts_w = []
    for name, label in zip(appliance_names(table), labels, strict=True):
        watts = table[name].to_numpy(np.float32)
        parts_w.append(_believable(name, watts, ceiling_w, period_s) if label.origin.is_measured else watts)
    follows_gap = after_gap(times_s, period_s)
    return Recording(period_s, minutes_of_day(times_s), mains_w, np.stack(parts_w), follows_gap, labels)


def _believable(name: str, watts: Floats, ceiling_w: Floats, period_s: int) -> Floats:
    """Not known where the plug was stuck or read far more than the whole house; otherwise at most the mains."""
    silent = _silent(watts, period_s)
    if silent.any():
        _log.info(f"Left out {silent.sum() * period_s / 3600:.1f} hours of {name}, in which its plug seems off line.")
    beyond = watts > 2 * ceiling_w + ON_WATTS
    if beyond.sum() > (watts > ON_WATTS).sum() / 2:
        _log.warning(f"{name} mostly reads far more than the mains; check that their units and clocks are the same.")
    return np.where(silent | beyond, np.float32("nan"), np.clip(watts, 0, ceiling_w))


def _silent(watts: Floats, period_s: int) -> Mask:
    """Where a busy appliance's plug holds one value for far longer than usual. For others, that could be rest."""
    on = watts > ON_WATTS
    spells_s = np.diff(np.flatnonzero(np.diff(on))) * period_s
    spells_s = spells_s[spells_s >= _SHORTEST_SPELL_S]
    if len(spells_s) >= _FEWEST_SPELLS:
        silent = _run_lengths(watts) * period_s > max(_SILENT_S, _SILENT_SPELLS * np.percentile(spells_s, 90))
        if silent.mean() < 0.5 and on[~silent].mean() > _BUSY_SHARE:
            return np.asarray(silent)
    return np.zeros_like(on)


def _run_lengths(values: Floats) -> NDArray[np.int64]:
    """For each reading, the length of the run of equal values that it lies in."""
    lengths = np.diff(np.flatnonzero(values[1:] != values[:-1]), prepend=-1, append=len(values) - 1)
    return np.repeat(lengths, lengths)
