"""How every command reads its table: a clean one streams as it is, and anything else is converted first."""

import logging
import shlex
from collections.abc import Hashable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv

from micronilm.errors import MicronilmError
from micronilm.importing.layouts.catalogue import are_table_columns, is_supply
from micronilm.importing.options import MOST_COLUMNS, ConvertOptions, NeedsFlag, check_size
from micronilm.importing.switches import watts_of_switches
from micronilm.table.flows import GRID, LACKS_SOLAR, SOLAR, flow_names, lacks_solar, mains_of
from micronilm.table.frames import (
    Joiner,
    appliance_names,
    checked,
    flow_spellings,
    in_pieces,
    metered_in,
    period_of,
    read_as,
    seconds_of,
    with_time_column,
)
from micronilm.table.inverter import (
    NEVER_EXPORTS,
    Floats,
    could_supply,
    counts_below_zero,
    falls_short,
    is_only_import,
    never_draws,
)
from micronilm.table.plausible import too_small_for_watts
from micronilm.table.storage import from_cell, is_parquet, parquet_pieces
from micronilm.table.sunshine import HIDDEN_BY_DAY, glimpses, looks_generated, vanishes_by_day
from micronilm.table.units import ENERGY, LATEST_S, TableOptions, Unit, scale_of
from micronilm.wording import listed
from nilmcore.limits import MOST_WATTS

_log = logging.getLogger(__name__)

_HEADER_BYTES = 64 << 10
_BLOCK_BYTES = 4 << 20
_PIECES_HELD = 4
_DEFAULTS = TableOptions()

Source: TypeAlias = "pd.DataFrame | pd.Series[Any] | str | PathLike[str]"


def as_table(source: Source, timezone: str | None = None) -> pd.DataFrame:
    """What a caller of the API gave, whole, in the form that `checked` gives."""
    options = TableOptions(timezone=timezone)
    if isinstance(source, str | PathLike):
        return read_table(source, options)
    if not isinstance(source, pd.DataFrame | pd.Series):
        raise MicronilmError(f"a {type(source).__name__} is not a table; give a DataFrame, a Series or a path")
    table = _with_switches_in_watts(checked(source, options), pd.DataFrame(source))
    rows = table.iloc[glimpses(table["time"].to_numpy())]
    if supplies := _supplies_in(rows):
        _log.warning("Left out %s: solar power and its export are no appliances.", listed(supplies))
    if SOLAR in rows and "mains" not in source and falls_short(_sum_of_flows(rows)):
        raise MicronilmError("the flows add up to less than 0 W; check their signs and units, and that none is missing")
    if SOLAR in rows and GRID not in source and is_only_import(rows["mains"].to_numpy(), rows[SOLAR].to_numpy()):
        supplies += flow_names(rows)
    _warn_if_hidden_by_day(rows)
    return table.drop(columns=supplies)


def _with_switches_in_watts(table: pd.DataFrame, source: pd.DataFrame) -> pd.DataFrame:
    """Columns of True and False are off and on, as they are in a file."""
    switches = [str(name) for name, cells in source.items() if pd.api.types.infer_dtype(cells) == "boolean"]
    if not switches:
        return table
    if wrong := {*switches} - {*appliance_names(table)}:
        raise MicronilmError(f"the column {wrong.pop()!r} is true or false, not power; give it in watts")
    if never_off := [name for name in switches if table[name].min() > 0]:
        _log.warning("Left out %s: the mains does not show what is never off.", listed(never_off))
    table, switches = table.drop(columns=never_off), [name for name in switches if name not in never_off]
    columns = {name: table[name].to_numpy() for name in appliance_names(table)}
    period_s = period_of(table["time"].to_numpy())
    return table.assign(**watts_of_switches(columns, switches, table["mains"].to_numpy(), period_s))


def as_pieces(source: "Source | Iterable[pd.DataFrame]", timezone: str | None = None) -> Iterator[pd.DataFrame]:
    """As `as_table`, in pieces. It also takes those of `stream_table`."""
    if isinstance(source, str | PathLike):
        return stream_table(source, TableOptions(timezone=timezone))
    if isinstance(source, pd.DataFrame | pd.Series):
        return in_pieces(as_table(source, timezone))
    return iter(source)


def stream_table(path: str | PathLike[str], options: TableOptions = _DEFAULTS) -> Iterator[pd.DataFrame]:
    """The table in pieces of a few megabytes, each in the form that `checked` gives.

    A clean table takes no more memory than a piece. Anything else is converted first, as a whole.
    """
    return _pieces(Path(path), options, _PIECES_HELD)


def read_table(path: str | PathLike[str], options: TableOptions = _DEFAULTS) -> pd.DataFrame:
    """A table or an export, whole, in the form that `checked` gives."""
    pieces = list(_pieces(Path(path), options, None))
    pa.default_memory_pool().release_unused()
    whole = Joiner(sum(map(len, pieces)))
    while pieces:
        whole.append(pieces.pop(0))
    return whole.table()


def _pieces(path: Path, options: TableOptions, most_held: int | None) -> Iterator[pd.DataFrame]:
    """Pieces cannot be taken back, so none is given until the last row has proved clean. A long file is read twice."""
    held, glimpsed, unknown, count, rows = [], [], 0, 0, 0
    try:
        for count, piece in enumerate(_clean_pieces(path, options), 1):
            unknown += piece[metered_in(piece.columns)].isna().sum()
            glimpsed.append(piece.iloc[glimpses(piece["time"].to_numpy())])
            if most_held is None or count <= most_held:
                held.append(piece)
            rows += len(piece)
            if most_held is None:
                check_size(path, rows, piece.shape[1])
        of_the_whole = _judged(pd.concat(glimpsed), options)
    except _NotClean:
        held.clear()  # to make room
        yield from map(checked, in_pieces(_converted(path, options)))
        return
    if unknown:
        _log.info("%s: the mains is not known in %s of the rows; they count as gaps.", path.name, f"{unknown:,}")
    let_go = (held.pop(0) for _ in range(count))
    for piece in let_go if len(held) == count else _parsed_pieces(path, options):
        piece.attrs.update(of_the_whole)
        yield checked(piece, options)


class _NotClean(Exception):
    """The file is not a table as we write it."""


def _clean_pieces(path: Path, options: TableOptions) -> Iterator[pd.DataFrame]:
    last_s, has_readings = -np.inf, False
    for piece in _parsed_pieces(path, options) if path.is_file() and options.unit not in ENERGY else ():
        metered = metered_in(piece.columns)
        times_s, readings = piece["time"].to_numpy(), piece[metered].dropna().to_numpy()
        watts = (np.abs(readings) if metered == GRID else readings) * scale_of(options.unit or Unit.W, options.volts)
        in_order = (np.diff(times_s, prepend=last_s) > 0).all()
        in_seconds = (np.abs(times_s) < LATEST_S).all() and (np.floor(times_s) == times_s).all()
        in_watts = ((watts >= 0) & (watts <= MOST_WATTS)).all() and (options.unit or not too_small_for_watts(readings))
        if not (in_order and in_seconds and in_watts) or _has_holes_to_bridge(piece):
            raise _NotClean
        last_s, has_readings = times_s[-1], has_readings or len(readings) > 0
        yield piece
    if not has_readings:
        raise _NotClean


def _has_holes_to_bridge(piece: pd.DataFrame) -> bool:
    """In a flow that `mains` or `grid` must follow from. That takes the rows on both sides, in any piece."""
    is_whole = "mains" in piece and GRID in piece
    return not is_whole and any(piece[name].hasnans for name in flow_names(piece) if name != GRID)


def _judged(glimpsed: pd.DataFrame, options: TableOptions) -> dict[Hashable, bool]:
    """What no single piece shows, as `attrs` for each. Whatever must be mended or refused is left to `convert`."""
    rows = glimpsed.drop(columns="quantity", errors="ignore").set_index("time")
    rows = (rows * scale_of(options.unit or Unit.W, options.volts)).reset_index()
    of_the_whole: dict[Hashable, bool] = {LACKS_SOLAR: lacks_solar(rows)} if GRID in rows else {}
    rows.attrs.update(of_the_whole)
    if "mains" not in rows:
        if never_draws(rows[GRID].to_numpy()) or SOLAR in rows and falls_short(_sum_of_flows(rows)):
            raise _NotClean
        rows["mains"] = _sum_of_flows(rows).clip(min=0)
    if SOLAR in rows:
        solar_w = rows[SOLAR].to_numpy()
        if counts_below_zero(solar_w) or is_only_import(rows["mains"].to_numpy(), solar_w):
            raise _NotClean
    if _supplies_in(rows):
        raise _NotClean
    _warn_if_hidden_by_day(rows)
    return of_the_whole


def _sum_of_flows(rows: pd.DataFrame) -> Floats:
    return mains_of({name: rows[name].to_numpy(np.float64) for name in flow_names(rows)})


def _supplies_in(rows: pd.DataFrame) -> list[str]:
    """The columns that are solar power or its export, by their names or their shapes, though they are no flows."""
    times_s, mains_w = rows["time"].to_numpy(), rows["mains"].to_numpy()
    return [
        name
        for name in appliance_names(rows)
        if is_supply(str(name), "other" in rows)
        or looks_generated(times_s, rows[name].to_numpy(), mains_w)
        and (not lacks_solar(rows) or could_supply(rows[name].to_numpy(), rows[GRID].to_numpy()))
    ]


def _warn_if_hidden_by_day(rows: pd.DataFrame) -> None:
    times_s = rows["time"].to_numpy()
    if not lacks_solar(rows) and vanishes_by_day(times_s, rows["mains"].to_numpy()):
        _log.warning("%s", HIDDEN_BY_DAY)
    elif flow_names(rows) == [GRID, SOLAR] and vanishes_by_day(times_s, rows[GRID].abs().to_numpy()):
        _log.warning("%s", NEVER_EXPORTS)


def _parsed_pieces(path: Path, options: TableOptions) -> Iterator[pd.DataFrame]:
    return _parquet_pieces(path, options) if is_parquet(path) else _csv_pieces(path)


def _check_header(cells: list[str]) -> None:
    tidy = len(set(cells)) == len(cells) <= MOST_COLUMNS and all(cell and cell == cell.strip() for cell in cells)
    if not (tidy and {"time", metered_in(cells)} <= set(cells) and are_table_columns(cells)) or flow_spellings(cells):
        raise _NotClean


def _parquet_pieces(path: Path, options: TableOptions) -> Iterator[pd.DataFrame]:
    for piece in map(with_time_column, parquet_pieces(path)):
        _check_header([*map(str, piece.columns)])
        numbers = piece.dtypes.drop(["time", "quantity"], errors="ignore")
        if not all(map(pd.api.types.is_any_real_numeric_dtype, numbers)) or piece["time"].hasnans:
            raise _NotClean
        if pd.api.types.is_datetime64_any_dtype(piece["time"]):
            piece["time"] = seconds_of(piece["time"], options.timezone)
        elif not pd.api.types.is_numeric_dtype(piece["time"]):
            raise _NotClean
        yield piece


def _csv_pieces(path: Path) -> Iterator[pd.DataFrame]:
    reading = arrow_csv.ReadOptions(block_size=_BLOCK_BYTES)
    try:
        with arrow_csv.open_csv(path, arrow_csv.ReadOptions(block_size=_HEADER_BYTES)) as probe:
            cells = probe.schema.names
        _check_header(cells)
        numbers = arrow_csv.ConvertOptions(column_types={cell: pa.float64() for cell in cells if cell != "quantity"})
        with arrow_csv.open_csv(path, reading, convert_options=numbers) as batches:
            for batch in filter(len, batches):
                yield batch.rename_columns([from_cell(cell) for cell in cells]).to_pandas(split_blocks=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise _NotClean from error  # `convert` reads it, or says what is wrong


def _converted(path: Path, options: TableOptions) -> pd.DataFrame:
    from micronilm.importing.conversion import convert  # which a clean table does not wait for

    try:
        table = convert(path, ConvertOptions(**vars(options)))
    except NeedsFlag as error:
        command = f"micronilm convert {shlex.quote(str(path))} -o table.csv"
        raise NeedsFlag(f"{error}. These are flags of `{command}`; run that first") from error
    table.attrs = {**table.attrs, **read_as(options), **({LACKS_SOLAR: "mains" not in table} if GRID in table else {})}
    return table
