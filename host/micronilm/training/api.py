"""`train`: weights of one's own, from recordings that have sub-meters."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from os import PathLike

import numpy as np
import pandas as pd

from micronilm.discovery.recogniser.minutes import LONGEST_PERIOD_S
from micronilm.discovery.recogniser.scales import SCALES
from micronilm.discovery.recogniser.weights import MOST_KINDS, Weights, chosen_weights
from micronilm.errors import MicronilmError
from micronilm.home.kinds import KINDS, STRANGER
from micronilm.importing.loading import Source, as_table
from micronilm.table.flows import RESERVED, refuse_if_lacks_solar
from micronilm.table.frames import period_of
from micronilm.table.units import DAY_S, HOUR_S
from micronilm.training import USUAL_STEPS
from micronilm.training.recordings import Recording, kind_of, recording_of
from micronilm.training.runs import recorded_runs
from micronilm.wording import listed
from nilmcore.discovery.names import name_fault

_log = logging.getLogger(__name__)

_MOST_DAYS = 3660  # in all. They are held in memory
_ON_SHARE = 0.1  # of a new kind's full power
_LEAST_ON_W, _MOST_ON_W = 10, 300


def train(
    tables: "Source | Iterable[Source]",
    *,
    add: Sequence[str] = (),
    lacks: Sequence[str] = (),
    weights: str | PathLike[str] | None = None,
    steps: int = USUAL_STEPS,
    timezone: str | None = None,
) -> Weights:
    """Go on from the shipped `weights`, or those named, with tables of `time,mains,<appliances>`.

    A column that is named after a kind teaches it, and one in `add` becomes a new kind. Nothing is assumed of a kind
    that a table has no column for, unless every home `lacks` it.
    """
    if not find_spec("torch"):
        raise MicronilmError("training needs PyTorch; install micronilm with its `train` extra")
    if steps < 1:
        raise MicronilmError(f"training takes one step or more, not {steps}")
    start = chosen_weights(weights)
    added, lacking = ([*dict.fromkeys(map(kind_of, [of] if isinstance(of, str) else of))] for of in (add, lacks))
    added = [kind for kind in added if kind not in start.kinds or kind == STRANGER]
    _check_kinds(start, added, lacking)
    recordings: list[Recording] = []
    for source in [tables] if isinstance(tables, str | PathLike | pd.DataFrame | pd.Series) else tables:
        recordings.append(_recording(source, timezone, [*start.kinds, *added], lacking))
        if sum(recording.read_s for recording in recordings) > _MOST_DAYS * DAY_S:
            raise MicronilmError(f"the tables hold over {_MOST_DAYS:,} days; train on some, and go on with --weights")
    if not recordings:
        raise MicronilmError("give at least one table to learn from")
    on_w = {**start.on_w, **{kind: _on_w(kind, recordings) for kind in added}}
    recorded = recorded_runs(recordings)
    from micronilm.training.fitting import taught  # PyTorch takes seconds to load, so all else is checked first

    networks = {scale: taught(start.networks[scale], on_w, scale, recordings, recorded, steps) for scale in SCALES}
    return replace(start, on_w=on_w, networks=networks)


def _check_kinds(start: Weights, added: list[str], lacking: list[str]) -> None:
    for kind in added:
        if kind in (*RESERVED, STRANGER) or not kind or name_fault(kind):
            raise MicronilmError(f"{kind!r} cannot be a kind; rename that column")
    if len(start.kinds) + len(added) > MOST_KINDS:
        raise MicronilmError(f"weights know {MOST_KINDS - 1} kinds at most; add fewer")
    for kind in {*lacking} - {*start.kinds, *added}:
        raise MicronilmError(f"{kind!r} is not a kind that can be lacked; choose from {', '.join(KINDS)}")


def _recording(source: Source, timezone: str | None, kinds: list[str], lacking: list[str]) -> Recording:
    table, called = as_table(source, timezone), source if isinstance(source, str | PathLike) else "a table"
    refuse_if_lacks_solar(table)
    times_s = table["time"].to_numpy()
    if len(times_s) < 2 or period_of(times_s) > LONGEST_PERIOD_S or len(times_s) * period_of(times_s) < 6 * HOUR_S:
        raise MicronilmError(f"{called} is too short or too coarse; give six hours or more, read every hour or faster")
    recording = recording_of(table)
    if metered := [kind for kind in lacking if np.nansum(recording.kinds_w.get(kind, 0))]:
        raise MicronilmError(f"{called} meters {listed(metered)}, and so does not lack it; leave out that --lacks")
    if not (recording.kinds_w.keys() & {*kinds} or lacking):
        raise MicronilmError(f"{called} has no column of a kind; name one of {', '.join(KINDS)}, or give --add")
    if passed_over := [plug for plug in recording.plugs_w if kind_of(plug) not in kinds]:
        _log.info("%s: passed over %s, of no kind that is known or added.", called, listed(passed_over))
    return recording.lacking(lacking)


def _on_w(kind: str, recordings: list[Recording]) -> float:
    watts = np.concatenate([recording.kinds_w.get(kind, []) for recording in recordings])
    if not (watts > _LEAST_ON_W).any():
        raise MicronilmError(f"no table has a column {kind!r} in which it runs; check the name that was given to --add")
    return float(np.clip(_ON_SHARE * np.quantile(watts[watts > _LEAST_ON_W], 0.9), _LEAST_ON_W, _MOST_ON_W))
