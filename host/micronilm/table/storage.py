"""The table as a file: Parquet if its name says so, and otherwise CSV, which its name may say is compressed."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from micronilm.errors import MicronilmError
from micronilm.files import Kind, replacing, writing_to
from micronilm.table.frames import BATCH_ROWS, in_pieces, quantity_of
from micronilm.table.units import Quantity

_FORMULA = re.compile(r"'*[-=+@\t\r]")  # a spreadsheet runs a cell that starts so
_LONGEST_CELL = 256
_OTHER_FORMATS = (".xlsx", ".xlsm", ".xls", ".ods", ".h5", ".hdf5", ".zip", ".xml", ".json", ".nilm", ".xz")


def as_cell(name: str) -> str:
    return f"'{name}" if _FORMULA.match(name) else name


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def parquet_batches(path: Path) -> Iterator[pa.RecordBatch]:
    """Without lists and long texts, which are no readings, and of which a small file can hold gigabytes."""
    from pyarrow.parquet import ParquetFile, read_metadata

    with path.open("rb") as stream:
        about = read_metadata(stream)
        groups = map(about.row_group, range(about.num_row_groups))
        chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
        texts = [chunk for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
        large = [chunk for chunk in texts if chunk.total_uncompressed_size > _LONGEST_CELL * (chunk.num_values + 100)]
        long = {each.path_in_schema for each in large}
        plain = {each.path_in_schema for each in texts if not each.has_dictionary_page}
        shared = {each.path_in_schema for each in texts} - plain
        with ParquetFile(stream, metadata=about, pre_buffer=False, read_dictionary=shared) as file:
            names = [each.name for each in file.schema_arrow if not pa.types.is_nested(each.type)]
            names = [name for name in names if name not in long]
            for batch in file.iter_batches(BATCH_ROWS, columns=names):
                cells = pa.record_batch([*map(_cut_short, batch.columns)], names)
                yield cells.replace_schema_metadata(batch.schema.metadata)


def _cut_short(cells: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(cells.type):
        return cells
    distinct = cells.dictionary
    if pa.types.is_string(distinct.type) or pa.types.is_large_string(distinct.type):
        distinct = pc.utf8_slice_codeunits(distinct, 0, _LONGEST_CELL)
    elif pa.types.is_binary(distinct.type):
        distinct = pc.binary_slice(distinct, 0, _LONGEST_CELL)
    return distinct.take(cells.indices)


def parquet_pieces(path: Path) -> Iterator[pd.DataFrame]:
    """The rows as they are stored. An index that pandas saved comes back as the index."""
    try:
        for batch in parquet_batches(path):
            yield batch.to_pandas(split_blocks=True)
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "filename", None):
            raise
        raise MicronilmError(f"{path} is not a whole Parquet file; copy or export it again") from error


def write_table(table: pd.DataFrame, path: Path) -> None:
    with writing_table(path) as append:
        for rows in in_pieces(table):
            append(rows)


@contextmanager
def writing_table(path: Path, kind: Kind = Kind.TABLE) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Gives a function that appends rows, with a `quantity` column unless they hold real power.

    The file appears only when the block succeeds.
    """
    if path.suffix.lower() in _OTHER_FORMATS and not path.exists():
        raise MicronilmError(f"a table cannot be written as {path.suffix}; end its name in .csv, .csv.gz or .parquet")
    with replacing(path, kind) as scratch, pa.output_stream(scratch) as stream, ExitStack() as writers:
        write: Callable[[pa.Table], None] | None = None

        def append(rows: pd.DataFrame) -> None:
            nonlocal write
            if (quantity := quantity_of(rows)) != Quantity.REAL:
                rows = rows.assign(quantity=quantity.value)
            columns = pa.table({str(name): pa.array(column) for name, column in rows.items()})
            with writing_to(path):  # here, since the caller may be writing two files
                begin = _parquet_writer if is_parquet(path) else _csv_writer
                write = write or writers.enter_context(begin(stream, columns.schema))
                write(columns)

        yield append


@contextmanager
def _csv_writer(stream: pa.NativeFile, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(map(as_cell, schema.names))
    stream.write(header.getvalue().encode())
    plain = arrow_csv.WriteOptions(include_header=False, quoting_style="none")
    yield lambda columns: arrow_csv.write_csv(columns, stream, plain)


@contextmanager
def _parquet_writer(stream: pa.NativeFile, schema: pa.Schema) -> Iterator[Callable[[pa.Table], None]]:
    from pyarrow.parquet import ParquetWriter

    # Times never repeat and watts change slowly, so differences are both smaller and faster than a dictionary.
    deltas = {field.name: "DELTA_BINARY_PACKED" for field in schema if pa.types.is_integer(field.type)}
    others = [name for name in schema.names if name not in deltas]
    with ParquetWriter(
        stream, schema, use_dictionary=others, column_encoding=deltas, write_statistics=["time"]
    ) as file:
        yield lambda columns: file.write_table(columns.cast(schema)) if len(columns) else None
