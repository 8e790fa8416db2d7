"""The one table, `time,mains,<appliances>` in unix seconds and watts: reading, checking and writing it."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from micronilm.errors import MicronilmError
from micronilm.files import replacing
from micronilm.units import Quantity, TableOptions, Unit
from nilmcore.limits import MOST_WATTS, NOT_APPLIANCES

_BLOCK_BYTES = 4 << 20
_PERIODS_IN_A_GAP = 3  # loggers jitter and drop single readings; a longer silence is a gap
_DEFAULTS = TableOptions()


def appliance_names(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if name not in NOT_APPLIANCES]


def quantity_of(table: pd.DataFrame) -> Quantity:
    return Quantity(table.attrs.get("quantity", Quantity.REAL))


def period_of(times_s: NDArray[np.int64]) -> int:
    """The usual time between readings, in whole seconds."""
    return max(1, round(float(np.median(np.diff(times_s))))) if len(times_s) > 1 else 1


def after_gap(times_s: NDArray[np.int64], period_s: int, previous_s: int | None = None) -> NDArray[np.bool_]:
    """Which rows follow a gap. The first does, unless the time of the row before it is given."""
    steps_s = np.diff(times_s, prepend=times_s[:1] if previous_s is None else previous_s)
    follows = steps_s > min(_PERIODS_IN_A_GAP * period_s, period_s + max(period_s // 2, 30))
    follows[:1] |= previous_s is None
    return follows


def checked(table: pd.DataFrame, options: TableOptions = _DEFAULTS) -> pd.DataFrame:
    """A caller's frame in the standard form: int64 time, int32 mains, and appliances with NaN for not known."""
    for needed in ("time", "mains"):
        if needed not in table.columns:
            raise MicronilmError(f"the table has no `{needed}` column; it needs time,mains,<appliances>")
    stated = table["quantity"].iloc[0] if "quantity" in table.columns and len(table) else table.attrs.get("quantity")
    table = table.drop(columns="quantity", errors="ignore").dropna(subset=["time", "mains"])
    times_s = table["time"].to_numpy(np.int64)
    if (np.diff(times_s) <= 0).any():
        raise MicronilmError("the table's times do not rise from row to row; `micronilm convert` puts them in order")
    watts = table.drop(columns="time") * _watts_per_unit(options, times_s)
    if len(watts) and not 0 <= watts["mains"].min() <= watts["mains"].max() <= MOST_WATTS:
        raise MicronilmError(f"the mains leaves the range 0 to {MOST_WATTS} W; check --unit")
    watts["mains"] = watts["mains"].round().astype(np.int32)
    watts.insert(0, "time", times_s)
    implied = Quantity.APPARENT if options.unit == Unit.A else Quantity.REAL
    watts.attrs = {**table.attrs, "quantity": Quantity(options.quantity or stated or implied)}
    if options.unit:
        watts.attrs |= {"read_as": (Unit(options.unit), options.volts)}  # a model keeps this for `run`
    return watts


def _watts_per_unit(options: TableOptions, times_s: NDArray[np.int64]) -> float:
    if options.unit in (Unit.WH, Unit.KWH):
        return (1000 if options.unit == Unit.KWH else 1) * 3600 / period_of(times_s)
    return {Unit.KW: 1000, Unit.A: options.volts}.get(options.unit or Unit.W, 1)


def stream_table(path: Path, options: TableOptions = _DEFAULTS) -> Iterator[pd.DataFrame]:
    """The table in pieces of a few megabytes, each in the form that `checked` gives."""
    reading = arrow_csv.ReadOptions(block_size=_BLOCK_BYTES)
    try:
        with arrow_csv.open_csv(path, reading) as probe:
            numbers = {name: pa.float64() for name in probe.schema.names if name != "quantity"}
        with arrow_csv.open_csv(path, reading, convert_options=arrow_csv.ConvertOptions(column_types=numbers)) as rows:
            for batch in rows:
                yield checked(batch.to_pandas(), options)
    except pa.ArrowInvalid as error:
        raise MicronilmError(f"{path} is not a table: {error}") from error


def read_table(path: Path, options: TableOptions = _DEFAULTS) -> pd.DataFrame:
    pieces = list(stream_table(path, options))
    if not pieces:
        raise MicronilmError(f"{path} has no readings")
    return pd.concat(pieces, ignore_index=True)


@contextmanager
def writing_table(path: Path) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Gives a function that appends rows. The file appears only when the block succeeds."""
    with replacing(path) as scratch, pa.output_stream(scratch) as stream:
        started = False

        def append(rows: pd.DataFrame) -> None:
            nonlocal started
            if not started:
                header = io.StringIO()
                csv.writer(header, lineterminator="\n").writerow(rows.columns)
                stream.write(header.getvalue().encode())
                started = True
            plain = arrow_csv.WriteOptions(include_header=False, quoting_style="none")
            arrow_csv.write_csv(pa.Table.from_pandas(rows, preserve_index=False), stream, plain)

        yield append
