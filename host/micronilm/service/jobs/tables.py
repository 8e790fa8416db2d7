"""Between the history and tables."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.discovery.recogniser.recognising import FINEST_SLOW_PERIOD_S
from micronilm.discovery.solar import with_solar
from micronilm.importing.loading import as_pieces
from micronilm.service.history import LOADS, MAINS, SIGNED, UNKNOWN, History, Shelf
from micronilm.service.jobs import Answer, Job
from micronilm.service.state import HISTORY
from micronilm.service.sun import SEARCHED_HOURS, panels_in
from micronilm.table.flows import (
    BATTERY,
    BOTH_WAYS,
    GRID,
    LACKS_SOLAR,
    SOLAR,
    carried_names,
    grid_of,
    load_name,
    sends_power_out,
    solar_is_estimated,
    with_estimated_solar,
)
from micronilm.table.frames import appliance_names, peeked, period_of, quantity_of
from micronilm.table.spans import Floats, Spans, spans_of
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
    if solar_is_estimated(first):
        first, pieces = peeked(map(_as_measured, pieces))
    is_result = "other" in first.columns
    shelves = dict.fromkeys([MAINS, *([] if is_result else appliance_names(first))], LOADS)
    shelves |= dict.fromkeys(carried_names(first), SIGNED)
    for spans in spans_of(pieces, list(shelves)):
        for batch in _batches(_hours_of(spans)):
            for (name, shelf), watts in zip(shelves.items(), _each_second(spans, batch, shelves.values()), strict=True):
                for hour, seconds in zip(batch, watts, strict=True):
                    if (seconds != shelf.unknown).any():
                        history.add_hour(name, hour, array(shelf.typecode, seconds.tobytes()), shelf)
                history.save()
    words = f"Stored {duration(history.known_s() - before_s)} of new readings from {job.table}"
    words += ", without its estimates of appliances" * is_result
    # The history keeps no rate, so slow rows pass for a load that is steady.
    if (period_s := period_of(first["time"].to_numpy())) > FINEST_SLOW_PERIOD_S:
        words += f". They are {duration(period_s)} apart, so they serve the report's totals, and teach little"
    return Answer(words=words, quantity=quantity_of(first))


def pieces_of(job: Job, hours: list[int], plugs: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    """As they were stored. If the panels had a meter in only some of these hours, the others have an estimate."""
    pieces, unmetered = _stored_pieces(job, hours, plugs), _without_inverter(job, hours)
    if unmetered == hours or not hides_panels(job, unmetered):
        return pieces
    estimates = with_solar(map(lacking_solar, _stored_pieces(job, unmetered, {})))
    solar_w = pd.concat(piece.set_index("time")[SOLAR] for piece in estimates)
    return (_partly_estimated(piece, solar_w.reindex(piece["time"]).to_numpy()) for piece in pieces)


def hides_panels(job: Job, hours: list[int]) -> bool:
    """Whether these hours have panels and no inverter, by the last weeks that export: a winter's may not."""
    history = History(job.state / HISTORY)
    if GRID not in history.flows() or _without_inverter(job, hours) != hours:
        return False
    for end in range(len(hours), 0, -SEARCHED_HOURS):
        weeks = hours[:end][-SEARCHED_HOURS:]
        grid_w = [piece[GRID].to_numpy() for piece in _stored_pieces(job, weeks, {})]
        if grid_w and sends_power_out(np.concatenate(grid_w)):
            return panels_in(history, weeks) is not None
    return False


def _without_inverter(job: Job, hours: list[int]) -> list[int]:
    history = History(job.state / HISTORY)
    metered = {hour for name in (SOLAR, BATTERY) for hour in history.hours(name, shelf=SIGNED)}
    return [hour for hour in hours if hour not in metered]


def _partly_estimated(piece: pd.DataFrame, solar_w: Floats) -> pd.DataFrame:
    """`solar_w` is NaN in the rows that were measured."""
    is_measured = np.isnan(solar_w)
    mended = with_estimated_solar(piece, np.where(is_measured, piece.get(SOLAR, 0), solar_w))
    return mended.assign(mains=np.where(is_measured, piece[MAINS], mended[MAINS]))


def _stored_pieces(job: Job, hours: list[int], plugs: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    """A row for each period in which the mains is mostly known. Plugs that share a name are added up."""
    history = History(job.state / HISTORY)
    has_inverter = _without_inverter(job, hours) != hours
    flows = [name for name in history.flows() if has_inverter or name not in (SOLAR, BATTERY)]
    for batch in _batches(hours):
        times_s = np.add.outer(np.array(batch) * HOUR_S, np.arange(0, HOUR_S, PERIOD_S)).ravel()
        mains_w = _seconds(history, MAINS, batch, LOADS)
        means = {MAINS: _means(mains_w)}
        if flows:
            means |= _flows(mains_w, {name: _seconds(history, name, batch, SIGNED) for name in flows})
        for series, name in plugs.items():
            watts, name = _means(_seconds(history, series, batch, LOADS)), load_name(name)
            means[name] = watts.add(means[name], fill_value=0) if name in means else watts
        piece = pd.DataFrame({"time": times_s, **means}).dropna(subset=MAINS).round().astype({MAINS: np.int32})
        piece.attrs |= {"quantity": job.quantity, LACKS_SOLAR: False}
        if len(piece):
            yield piece


def lacking_solar(piece: pd.DataFrame) -> pd.DataFrame:
    piece.attrs[LACKS_SOLAR] = True
    return piece


def renamed(result: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Appliances that now share a name are added up, and those that have none go to `other`."""
    appliances, shown = appliance_names(result), {load_name(own): load_name(name) for own, name in names.items()}
    rows = result.drop(columns=appliances)
    for appliance in appliances:
        name = shown.get(appliance, "other")
        rows[name] = rows.get(name, 0) + result[appliance]
    return rows


def _as_measured(piece: pd.DataFrame) -> pd.DataFrame:
    """Without its estimate of the panels."""
    mains_w = piece[GRID].clip(lower=0).fillna(piece[MAINS]).round().astype(np.int32)
    return lacking_solar(piece.drop(columns=SOLAR).assign(mains=mains_w))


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


def _flows(mains_w: Floats, stored_w: dict[str, Floats]) -> "dict[str, pd.Series[float]]":
    """Their means. One that was not stored at some time, as before the panels were put up, follows from the rest."""
    flows_w = {name: np.nan_to_num(watts) for name, watts in stored_w.items()}
    grid_w = np.where(np.isnan(stored_w[GRID]), grid_of(mains_w, flows_w), stored_w[GRID])
    both_ways_w = flows_w.pop(BOTH_WAYS, 0)
    if SOLAR in flows_w:
        rest_w = (mains_w - grid_w - flows_w.get(BATTERY, 0)).clip(min=0)
        flows_w[SOLAR] = np.where(np.isnan(stored_w[SOLAR]), rest_w, flows_w[SOLAR])
    flows_w |= {GRID: grid_w, BOTH_WAYS: both_ways_w - grid_w.clip(max=0)}
    means = {name: _means(np.where(np.isnan(mains_w), np.nan, watts)) for name, watts in flows_w.items()}
    means[BOTH_WAYS] += means[GRID].clip(upper=0)  # of all that went out, what the mean does not show
    return means


def _seconds(history: History, series: str, hours: list[int], shelf: Shelf) -> Floats:
    """(periods, seconds), with NaN for not known."""
    watts = np.frombuffer(history.read(series, hours, shelf), shelf.typecode).reshape(-1, PERIOD_S)
    return np.where(watts == shelf.unknown, np.nan, watts)


def _means(watts: Floats) -> "pd.Series[float]":
    known_s = np.isfinite(watts).sum(axis=1)
    return pd.Series(np.nansum(watts, axis=1) / np.where(known_s >= PERIOD_S / 2, known_s, np.nan))
