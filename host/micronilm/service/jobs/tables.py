"""Between the history and tables."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.importing.loading import as_pieces
from micronilm.service.history import LOADS, MAINS, SIGNED, UNKNOWN, History, Shelf
from micronilm.service.jobs import Answer, Job
from micronilm.service.state import HISTORY
from micronilm.table.flows import (
    BATTERY,
    GRID,
    LACKS_SOLAR,
    SOLAR,
    flow_names,
    load_name,
    refuse_if_lacks_solar,
    solar_is_estimated,
)
from micronilm.table.frames import appliance_names, peeked, quantity_of
from micronilm.table.spans import Spans, spans_of
from micronilm.table.units import HOUR_S
from micronilm.wording import duration

PERIOD_S = 10  # of every table, and so of the model

_HOURS_AT_ONCE = 240


def import_table(job: Job) -> Answer:
    """Its appliances are stored as plugs, unless it is a result: those are only guesses."""
    assert job.table
    history = History(job.state / HISTORY)
    before_s = history.known_s()
    first, pieces = peeked(as_pieces(job.table, job.timezone))
    refuse_if_lacks_solar(first)
    is_result = "other" in first.columns
    shelves = dict.fromkeys([MAINS, *([] if is_result else appliance_names(first))], LOADS)
    shelves |= dict.fromkeys([] if solar_is_estimated(first) else flow_names(first), SIGNED)
    for spans in spans_of(pieces, list(shelves)):
        for batch in _batches(_hours_of(spans)):
            for (name, shelf), watts in zip(shelves.items(), _each_second(spans, batch, shelves.values()), strict=True):
                for hour, seconds in zip(batch, watts, strict=True):
                    if (seconds != shelf.unknown).any():
                        history.add_hour(name, hour, array(shelf.typecode, seconds.tobytes()), shelf)
                history.save()
    words = f"Stored {duration(history.known_s() - before_s)} of new readings from {job.table}"
    return Answer(words=words + ", without its estimates of appliances" * is_result, quantity=quantity_of(first))


def pieces_of(job: Job, hours: list[int], plugs: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    """A row for each period in which the mains is mostly known. Plugs that share a name are added up."""
    history = History(job.state / HISTORY)
    flows = history.flows()
    for batch in _batches(hours):
        times_s = np.add.outer(np.array(batch) * HOUR_S, np.arange(0, HOUR_S, PERIOD_S)).ravel()
        means = {MAINS: _means(history, MAINS, batch, LOADS)}
        if SOLAR in flows or BATTERY in flows:  # a grid alone says nothing that the engines or the report could use
            means |= {name: _means(history, name, batch, SIGNED) for name in flows}
            was_all_drawn = pd.DataFrame({name: means[name] for name in flows if name != GRID}).isna().all(axis=1)
            means[GRID] = means[GRID].fillna(means[MAINS].where(was_all_drawn))
        for series, name in plugs.items():
            watts, name = _means(history, series, batch, LOADS), load_name(name)
            means[name] = watts.add(means[name], fill_value=0) if name in means else watts
        piece = pd.DataFrame({"time": times_s, **means}).dropna(subset=MAINS).round().astype({MAINS: np.int32})
        piece.attrs |= {"quantity": job.quantity, LACKS_SOLAR: False}
        if len(piece):
            yield piece


def renamed(result: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Appliances that now share a name are added up, and those that have none go to `other`."""
    appliances, shown = appliance_names(result), {load_name(own): load_name(name) for own, name in names.items()}
    rows = result.drop(columns=appliances)
    for appliance in appliances:
        name = shown.get(appliance, "other")
        rows[name] = rows.get(name, 0) + result[appliance]
    return rows


def _batches(hours: list[int]) -> Iterator[list[int]]:
    return (hours[first : first + _HOURS_AT_ONCE] for first in range(0, len(hours), _HOURS_AT_ONCE))


def _hours_of(spans: Spans) -> list[int]:
    reaches = np.unique(np.column_stack([spans.starts_s, spans.ends_s - 1]) // HOUR_S, axis=0)
    return sorted({hour for first, last in reaches.tolist() for hour in range(first, last + 1)})


def _each_second(spans: Spans, hours: list[int], shelves: Iterable[Shelf]) -> Iterator[NDArray[Any]]:
    """For each series, (hours, seconds)."""
    times_s = np.add.outer(np.array(hours) * HOUR_S, np.arange(HOUR_S))
    rows = np.searchsorted(spans.starts_s, times_s, "right") - 1
    is_covered = (rows >= 0) & (times_s < spans.ends_s[rows])
    for series, shelf in zip(spans.watts, shelves, strict=True):
        watts = np.nan_to_num(series.round().clip(max=UNKNOWN - 1), nan=shelf.unknown).astype(shelf.typecode)
        yield np.where(is_covered, watts[rows], np.array(shelf.unknown, shelf.typecode))


def _means(history: History, series: str, hours: list[int], shelf: Shelf) -> "pd.Series[float]":
    watts = np.frombuffer(history.read(series, hours, shelf), shelf.typecode).reshape(-1, PERIOD_S)
    is_known = watts != shelf.unknown
    known_s = is_known.sum(axis=1)
    return pd.Series((watts * is_known).sum(axis=1) / np.where(known_s >= PERIOD_S / 2, known_s, np.nan))
