"""The columns that are no readings but describe them: which series a row belongs to, its unit, the meter's number."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.errors import MicronilmError
from micronilm.importing.layouts.catalogue import fits
from micronilm.importing.text.column import Column, Rows
from micronilm.importing.text.names import unit_in, words
from micronilm.importing.text.numbers import Floats, Kind
from micronilm.table.plausible import ONLY_WATTS_REACH
from micronilm.table.units import DAY_S
from micronilm.wording import listed

_NAMES_SERIES = r"entity( id)?|sensor|series|metric|register|channel|device|circuit|appliance|name|field"
_NAMES_KIND = r"(.* )?(type|kind|code|category|direction|obis|register|channel)"
NAMES_IDENTITY = r"(.* )?(id|ean|code|obis|register|channel|number|no|serial|mprn|mpan|nmi|customer|account)|meter"
_NAMES_UNIT = r"units?( of measure(ment)?)?|uom|unité|unite|einheit|eenheid"
_NAMES_READING = r".*\b(power|energy|current)\b.*"
_LEAST_CLASHES = 3
_LEAST_ROWS_OF_AN_ID = 20
_LEAST_LONG_ID = 1e9
_UNIT = r"[km]?(wh?|va|varh?)|m3|therms?|ccf"
_LEAST_STEP_S = 300  # no utility's readings come faster
_MOST_INTERVALS_A_DAY = 100  # quarter hours, when the clocks go back
_MOST_BLOCKS = 6  # Spain's tariffs have that many
_MOST_CHANGES_A_DAY = 8


def key_among(columns: list[Column], times_s: Floats) -> Column | None:
    """By its name, or since it tells rows with one time apart. Words are taken before numbers."""
    texts = [column for column in columns if not column.has_numbers() and column.varies()]
    if named := [column for column in texts if fits(_NAMES_SERIES, column.name)]:
        return named[0]
    codes = [each for each in columns if each not in texts and fits(NAMES_IDENTITY, each.name) and each.varies()]
    if not texts + codes or (times_s[1:] > times_s[:-1]).all():
        return None
    order = np.argsort(times_s, kind="stable")
    repeats = np.flatnonzero(np.diff(times_s[order]) == 0)
    candidates = sorted(texts, key=lambda column: not fits(_NAMES_KIND, column.name)) + codes
    told_apart = [_told_apart(column, order[repeats], order[repeats + 1]) for column in candidates]
    return candidates[int(np.argmax(told_apart))] if max(told_apart) >= _LEAST_CLASHES else None


def unit_beside(column: Column, rows: Rows, columns: list[Column], where: str) -> str:
    """What the nearest column of units says of these rows: one to the right, or else to the left."""
    units = [each for each in columns if fits(_NAMES_UNIT, each.name)]
    if not units and not unit_in(column.name):
        units = [each for each in columns if _holds_units(each, column, rows)]
    nearest = next((each for each in units if each.place > column.place), units[-1] if units else None)
    if nearest is None or (labels := nearest.labels(rows)) is None:
        return ""
    places, names = labels
    said = [names[place] for place in np.unique(places[np.isfinite(column.values(rows))]) if words(names[place])]
    if len({unit_in(f"[{each}]") for each in said} - {None}) > 1:
        raise MicronilmError(f"{where}: {column.name!r} mixes the units {listed(said)}; export one at a time")
    return said[0] if said else ""


def _holds_units(column: Column, readings: Column, rows: Rows) -> bool:
    """By its cells, since its heading may be in any language. A lone W may be a flag, as A and V are."""
    if column.has_numbers() or (labels := column.labels(np.zeros(0, np.int32))) is None:
        return False
    said = set(filter(None, map(words, labels[1])))
    if said == {"w"}:
        return bool(np.nanmax(np.abs(readings.values(rows)), initial=0) > ONLY_WATTS_REACH)
    return bool(said) and all(fits(_UNIT, each) for each in said)


def namesakes_in(rows: NDArray[np.int32], columns: list[Column], times_s: Floats) -> list[NDArray[np.int32]]:
    """One label's rows, for each device that has it: a column of ids tells apart all that have one time."""
    ids = [column for column in columns if fits(NAMES_IDENTITY, column.name)]
    if not ids or (repeats := pd.Series(times_s[rows]).duplicated().sum()) < _LEAST_CLASHES:
        return [rows]
    for places, names in filter(None, (column.labels(rows) for column in ids)):
        if 2 * pd.DataFrame({"time": times_s[rows], "id": places}).duplicated().sum() < repeats:
            return [rows[places == place] for place in sorted(np.unique(places), key=names.__getitem__)]
    return [rows]


def is_true_or_false(column: Column) -> bool:
    labels = column.labels(np.zeros(0, np.int32))
    return labels is not None and {*map(words, labels[1])} - {""} <= {"true", "false"}


def follows_a_schedule(column: Column, rows: Rows, times_s: Floats) -> bool:
    """In a meter's download: a tariff's block or price, a flag, or the hour or the interval's number."""
    if unit_in(column.name) or fits(_NAMES_READING, column.name):
        return False
    values, times_s = column.values(rows), times_s[rows]
    is_known = np.isfinite(values) & np.isfinite(times_s)
    if is_known.sum() < _LEAST_ROWS_OF_AN_ID or np.ptp(times_s[is_known]) < _LEAST_STEP_S * (is_known.sum() - 1):
        return False
    if (column.kinds(rows) == Kind.SWITCH).any() or not values[is_known].any():
        return is_true_or_false(column)
    values = values[is_known][np.argsort(times_s[is_known], kind="stable")]
    changes, is_whole = np.diff(values)[np.diff(values) != 0], not (values % 1).any()
    if is_whole and values.max() <= _MOST_INTERVALS_A_DAY and np.count_nonzero(changes == 1) > 0.9 * len(changes):
        return True
    days = max(1, np.ptp(times_s[is_known]) / DAY_S)
    is_steady = len(changes) <= _MOST_CHANGES_A_DAY * days and 4 * len(changes) < len(values)
    is_a_level = values.min() > 0 or is_whole and values.max() <= _MOST_BLOCKS
    return bool(is_steady and is_a_level and len(np.unique(values)) <= _MOST_BLOCKS)


def is_an_id(column: Column, rows: Rows) -> bool:
    """A meter's number or a tariff's code: whole, and either never changing or too large for any reading."""
    if unit_in(column.name) or fits(_NAMES_READING, column.name):
        return False
    values = column.values(rows)
    values = values[np.isfinite(values)]
    if not len(values) or (values % 1).any():
        return False
    is_telling = fits(NAMES_IDENTITY, column.name) or len(values) >= _LEAST_ROWS_OF_AN_ID and values[0] != 0
    return bool(values.min() >= _LEAST_LONG_ID or is_telling and np.ptp(values) == 0)


def _told_apart(column: Column, rows: NDArray[np.intp], twins: NDArray[np.intp]) -> int:
    """How many of these pairs of rows the column tells apart, if some label is mostly seen in such pairs.

    That of a second series is, however short. `CET`, in the hour that comes twice, is not.
    """
    if (labels := column.labels(slice(None))) is None:
        return 0
    places, names = labels
    differ = places[rows] != places[twins]
    clashes = np.bincount(places[np.union1d(rows[differ], twins[differ])], minlength=len(names))
    is_series = (2 * clashes > np.bincount(places, minlength=len(names))) & (np.array(names) != "")
    return int(differ.sum()) if is_series.any() and "" not in np.array(names)[clashes > 0] else 0
