"""Between the history and tables."""

from array import array
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.importing.loading import as_pieces
from micronilm.service.history import MAINS, UNKNOWN, History
from micronilm.service.jobs import Answer, Job
from micronilm.service.state import HISTORY
from micronilm.table.flows import refuse_if_lacks_solar
from micronilm.table.frames import appliance_names, peeked, quantity_of
from micronilm.table.spans import Spans, spans_of
from micronilm.table.units import HOUR_S
from micronilm.wording import duration

PERIOD_S = 10  # of every table, and so of the model

_HOURS_AT_ONCE = 240


def import_table(job: Job) -> Answer:
    """Its appliances are stored as plugs."""
    assert job.table
    history = History(job.state / HISTORY)
    before_s = history.known_s()
    first, pieces = peeked(as_pieces(job.table, job.timezone))
    refuse_if_lacks_solar(first)
    names = [MAINS, *appliance_names(first)]
    for spans in spans_of(pieces, names):
        hours = _hours_of(spans)
        for batch in _batches(hours):
            for name, watts in zip(names, _each_second(spans, batch), strict=True):
                for hour, seconds in zip(batch, watts, strict=True):
                    if (seconds != UNKNOWN).any():
                        history.add_hour(name, hour, array("H", seconds.tobytes()))
                history.save()
    words = f"Stored {duration(history.known_s() - before_s)} of new readings from {job.table}"
    return Answer(words=words, quantity=quantity_of(first))


def pieces_of(job: Job, hours: list[int], plugs: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    """A row for each period in which the mains is mostly known. Plugs that share a name are added up."""
    history = History(job.state / HISTORY)
    for batch in _batches(hours):
        times_s = np.add.outer(np.array(batch) * HOUR_S, np.arange(0, HOUR_S, PERIOD_S)).ravel()
        means = {MAINS: pd.Series(_means(history.read(MAINS, batch)))}
        for series, name in plugs.items():
            watts = pd.Series(_means(history.read(series, batch)))
            means[name] = watts.add(means[name], fill_value=0) if name in means else watts
        piece = pd.DataFrame({"time": times_s, **means}).dropna(subset=MAINS).round().astype({MAINS: np.int32})
        piece.attrs["quantity"] = job.quantity
        if len(piece):
            yield piece


def renamed(result: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Appliances that now share a name are added up, and those that have none go to `other`."""
    appliances = appliance_names(result)
    rows = result.drop(columns=appliances)
    for appliance in appliances:
        name = names.get(appliance, "other")
        rows[name] = rows.get(name, 0) + result[appliance]
    return rows


def _batches(hours: list[int]) -> Iterator[list[int]]:
    return (hours[first : first + _HOURS_AT_ONCE] for first in range(0, len(hours), _HOURS_AT_ONCE))


def _hours_of(spans: Spans) -> list[int]:
    reaches = np.unique(np.column_stack([spans.starts_s, spans.ends_s - 1]) // HOUR_S, axis=0)
    return sorted({hour for first, last in reaches.tolist() for hour in range(first, last + 1)})


def _each_second(spans: Spans, hours: list[int]) -> Iterator[NDArray[np.uint16]]:
    """For each series, (hours, seconds)."""
    times_s = np.add.outer(np.array(hours) * HOUR_S, np.arange(HOUR_S))
    rows = np.searchsorted(spans.starts_s, times_s, "right") - 1
    is_covered = (rows >= 0) & (times_s < spans.ends_s[rows])
    for series in spans.watts:
        watts = np.nan_to_num(series.round().clip(0, UNKNOWN - 1), nan=UNKNOWN).astype(np.uint16)
        yield np.where(is_covered, watts[rows], np.uint16(UNKNOWN))


def _means(stored: bytes) -> NDArray[np.float64]:
    watts = np.frombuffer(stored, np.uint16).reshape(-1, PERIOD_S)
    is_known = watts != UNKNOWN
    known_s = is_known.sum(axis=1)
    return np.asarray((watts * is_known).sum(axis=1) / np.where(known_s >= PERIOD_S / 2, known_s, np.nan))
