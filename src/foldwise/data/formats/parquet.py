"""Parquet."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from foldwise.data.raw import RawTable, check_size, from_arrow
from foldwise.data.spec import ReadOptions
from foldwise.errors import FoldwiseError


def read_parquet(path: Path, options: ReadOptions) -> RawTable:
    try:
        file = pa.parquet.ParquetFile(path)
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
    except OSError as error:  # Arrow's word for a damaged file
        raise FoldwiseError(f"it cannot be read as Parquet: {error}") from None
    index = [
        name
        for name in (table.schema.pandas_metadata or {}).get("index_columns", [])
        if isinstance(name, str)
    ]
    # A named index may be a real column, such as a patient; an unnamed one only numbers the rows.
    unnamed = [name for name in index if name.startswith("__index_level_")]
    kept = [i for i, name in enumerate(table.column_names) if name not in unnamed]
    ordered = sorted(kept, key=lambda i: table.column_names[i] not in index)
    return from_arrow(table.select(ordered), ["the row index is not a feature"] if unnamed else [])
