"""The table as a frame: `time,mains,<flows>,<appliances>` in unix seconds and watts."""

from collections.abc import Container, Hashable, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from micronilm.errors import MicronilmError
from micronilm.table import flows
from micronilm.table.flows import BATTERY, BOTH_WAYS, FLOWS, GRID, RESERVED, SOLAR
from micronilm.table.inverter import as_solar, held_briefly
from micronilm.table.units import ENERGY, JOULES_PER_WH, LATEST_S, Quantity, TableOptions, Unit, scale_of
from micronilm.table.wall_clock import to_utc
from micronilm.table.zones import zone_called
from nilmcore.limits import MOST_WATTS

BATCH_ROWS = 1 << 18
_DEFAULTS = TableOptions()


def appliance_names(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if name not in RESERVED]


def quantity_of(table: pd.DataFrame) -> Quantity:
    return Quantity(table.attrs.get("quantity", Quantity.REAL))


def period_of(times_s: NDArray[np.int64]) -> int:
    """The usual time between readings, in whole seconds."""
    return max(1, round(float(np.median(np.diff(times_s))))) if len(times_s) > 1 else 1


def checked(table: "pd.DataFrame | pd.Series[Any]", options: TableOptions = _DEFAULTS) -> pd.DataFrame:
    """A caller's frame in the standard form: int64 time, int32 mains, then flows and appliances, NaN where not known.

    The times may be the index, and a Series is the mains.
    """
    if isinstance(table, pd.Series):
        table = table.to_frame(GRID if table.name == GRID else "mains")
    table = with_time_column(table)
    table = table.rename(columns=flow_spellings([*map(str, table.columns)]))
    for needed in ("time", metered_in(table.columns)):
        if needed not in table.columns:
            raise MicronilmError(f"the table has no `{needed}` column; it needs `time`, and `mains` or `grid`")
    if table.columns.has_duplicates:
        raise MicronilmError(f"the table has two columns called {table.columns[table.columns.duplicated()][0]!r}")
    quantity = _quantity_in(table, options)
    table = table.drop(columns="quantity", errors="ignore").dropna(subset=["time", metered_in(table.columns)])
    times_s = seconds_of(table["time"], options.timezone)
    if (np.diff(times_s) <= 0).any():
        raise MicronilmError("the table's times do not rise from row to row; `micronilm convert` puts them in order")
    scale = _watts_per_unit(options, times_s)
    watts = {name: _watts_of(table[name], scale) for name in table.columns if name != "time"}
    for name in appliance_names(table):
        watts[name][watts[name] > MOST_WATTS] = np.nan
        watts[name][watts[name] < 0] = 0
    standard = pd.DataFrame({"time": times_s, **watts}, index=table.index, copy=False)
    standard.attrs = {**table.attrs, "quantity": quantity, **read_as(options)}
    if flows.flow_names(standard):
        standard = _with_all_flows(standard)
    if len(standard) and not 0 <= standard["mains"].min() <= standard["mains"].max() <= MOST_WATTS:
        raise MicronilmError(
            f"the mains leaves the range 0 to {MOST_WATTS:,} W; check its unit, or call it `grid` if it exports"
        )
    standard["mains"] = np.rint(standard["mains"]).astype(np.int32)
    return standard


def metered_in(names: Container[str]) -> str:
    """The column without which a row is a gap."""
    return GRID if GRID in names and "mains" not in names else "mains"


def flow_spellings(names: list[str]) -> dict[str, str]:
    """What to rename: a flow in another letter case, and the appliance of a result from before there were flows."""
    spelled = {name: name.casefold() for name in names if name.casefold() in FLOWS}
    if "other" in names and [*spelled.values()] == [BATTERY]:
        return {name: flows.load_name(name) for name in spelled}
    return {name: flow for name, flow in spelled.items() if name != flow}


def _with_all_flows(table: pd.DataFrame) -> pd.DataFrame:
    """With whichever of `mains` and `grid` follows from the rest, in the standard order."""
    times_s = table["time"].to_numpy()
    given_w = {name: table[name].where(table[name].abs() <= MOST_WATTS).to_numpy() for name in flows.flow_names(table)}
    if not {"mains", GRID} <= {*table.columns}:
        if empty := [name for name in given_w if name != GRID and len(table) and table[name].isna().all()]:
            return _with_all_flows(table.drop(columns=empty))
        for name, mended in (SOLAR, as_solar), (BATTERY, held_briefly):
            if name in given_w:
                given_w[name] = mended(times_s, given_w[name])
    if GRID not in given_w:
        given_w[GRID] = flows.grid_of(table["mains"].to_numpy(), given_w).round(1)
    if BOTH_WAYS in table.columns:
        given_w[BOTH_WAYS] = table[BOTH_WAYS].where(table[BOTH_WAYS].between(0, MOST_WATTS), 0).to_numpy()
    table = table.assign(**given_w)
    table.attrs[flows.LACKS_SOLAR] = lacks_solar = flows.lacks_solar(table)
    drawn_w = given_w.get(BOTH_WAYS, 0) if lacks_solar else 0
    mains_w = table["mains"] if "mains" in table.columns else flows.mains_of(given_w).clip(min=0) + drawn_w
    rest = table.drop(columns=["mains", *given_w], errors="ignore")
    rest.insert(1, "mains", mains_w)
    return flows.with_flows(rest, table).dropna(subset="mains")


def with_time_column(table: pd.DataFrame) -> pd.DataFrame:
    is_timed = isinstance(table.index, pd.DatetimeIndex) or table.index.name == "time"
    return table.reset_index(names="time") if is_timed and "time" not in table.columns else table


def _quantity_in(table: pd.DataFrame, options: TableOptions) -> Quantity:
    stated = table["quantity"].iloc[0] if "quantity" in table.columns and len(table) else table.attrs.get("quantity")
    quantity = options.quantity or stated or (Quantity.APPARENT if options.unit == Unit.A else Quantity.REAL)
    if (spelled := str(quantity).strip().lower()) not in list(Quantity):
        raise MicronilmError(f"the table's quantity is {quantity!r}; it must be {' or '.join(Quantity)}")
    return Quantity(spelled)


def read_as(options: TableOptions) -> dict[Hashable, tuple[Unit, float]]:
    """A model keeps this for `run`."""
    return {"read_as": (Unit(options.unit), options.volts)} if options.unit else {}


def seconds_of(times: "pd.Series[Any]", timezone: str | None) -> NDArray[np.int64]:
    """Unix seconds. Dates that name no zone are in `timezone`, or else in this computer's."""
    if pd.api.types.is_datetime64_any_dtype(times):
        seconds = np.asarray(pd.to_datetime(times, utc=True).dt.as_unit("s").astype(np.int64))
        if times.dt.tz is not None:
            return seconds
        utc_s = to_utc(seconds.astype(np.float64), zone := zone_called(timezone))
        if np.isnan(utc_s).any():
            raise MicronilmError(
                f"the table's times name no zone, and {zone} has no {times[np.isnan(utc_s)].iloc[0]}; "
                "give the timezone that they are in, such as UTC"
            )
        return utc_s.astype(np.int64)
    if not pd.api.types.is_numeric_dtype(times) or (times.abs() > LATEST_S).any():
        raise MicronilmError("the table's times are not unix seconds; `micronilm convert` reads other spellings")
    return times.to_numpy(np.int64)


def _watts_of(column: "pd.Series[Any]", scale: float) -> NDArray[np.float64]:
    """In tenths of a watt, as `convert` gives them, so that both ways to read a table agree."""
    try:
        return (column.to_numpy(np.float64, na_value=np.nan) * scale).round(1)
    except (TypeError, ValueError) as error:
        raise MicronilmError(f"the column {column.name!r} holds other things than numbers; remove them") from error


def _watts_per_unit(options: TableOptions, times_s: NDArray[np.int64]) -> float:
    per_interval = JOULES_PER_WH / period_of(times_s) if options.unit in ENERGY else 1
    return scale_of(options.unit or Unit.W, options.volts) * per_interval


def peeked(pieces: Iterable[pd.DataFrame]) -> tuple[pd.DataFrame, Iterator[pd.DataFrame]]:
    """The first piece that has rows, which tells the period and the quantity, and all such pieces from it on."""
    filled = (piece for piece in pieces if len(piece))
    if (first := next(filled, None)) is None:
        raise MicronilmError("the table has no readings")
    return first, chain([first], filled)


def in_batches(count: int) -> Iterator[slice]:
    """For work on a long series, so that the working arrays stay small."""
    return (slice(first, first + BATCH_ROWS) for first in range(0, count, BATCH_ROWS))


def in_pieces(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (table[rows] for rows in in_batches(len(table)))


class Joiner:
    """Makes one table of pieces with the same columns and `most_rows` in all. `pd.concat` takes twice the room."""

    def __init__(self, most_rows: int) -> None:
        self._most_rows, self._rows = most_rows, 0
        self._columns: dict[Hashable, NDArray[Any]] = {}
        self._attrs: dict[Hashable, Any] = {}

    def append(self, piece: pd.DataFrame) -> None:
        for name, column in piece.items():
            if name not in self._columns:
                self._columns[name] = np.empty(self._most_rows, column.to_numpy().dtype)
            np.copyto(self._columns[name][self._rows : self._rows + len(piece)], column.to_numpy(), casting="safe")
        self._rows, self._attrs = self._rows + len(piece), piece.attrs

    def table(self) -> pd.DataFrame:
        whole = pd.DataFrame({name: values[: self._rows] for name, values in self._columns.items()}, copy=False)
        whole.attrs = self._attrs
        return whole
