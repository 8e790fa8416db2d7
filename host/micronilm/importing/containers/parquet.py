"""Parquet files, which may have any of the layouts that a CSV file has."""

from pathlib import Path

import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as arrow_parquet

from micronilm.errors import MicronilmError
from micronilm.importing.options import check_size
from micronilm.importing.text.source import Source
from micronilm.table.storage import parquet_batches

_UNNAMED_INDEX = "__index_level_0__"  # as pandas saves it


def as_text(source: Source, folder: Path) -> Source:
    stored = folder / "rows.csv"
    try:
        about = arrow_parquet.read_metadata(source.stored)
        check_size(source.path, about.num_rows, about.num_columns)
        with stored.open("wb") as file:
            for number, batch in enumerate(parquet_batches(source.stored)):
                names = [_name_of(field, batch.schema) for field in batch.schema]
                texts = pa.record_batch([column.cast(pa.string()) for column in batch.columns], names)
                arrow_csv.write_csv(texts, file, arrow_csv.WriteOptions(include_header=not number))
    except (pa.ArrowException, OSError) as error:
        raise MicronilmError(f"{source.path} does not open as Parquet ({error}); save it again") from error
    return Source(source.path, stored, "utf-8")


def _name_of(field: pa.Field, schema: pa.Schema) -> str:
    if field.name != _UNNAMED_INDEX:
        return str(field.name)
    return "time" if pa.types.is_timestamp(field.type) and "time" not in schema.names else "index"
