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
    pandas_metadata = table.schema.pandas_metadata or {}
    index = [name for name in pandas_metadata.get("index_columns", []) if isinstance(name, str)]
    # A named index may be a real column, such as a patient; an unnamed one only numbers the rows.
    unnamed = [name for name in index if name.startswith("__index_level_")]
    names = table.column_names
    named_index = [i for i, name in enumerate(names) if name in index and name not in unnamed]
    others = [i for i, name in enumerate(names) if name not in index]
    notes = ["the row index is not a feature"] if unnamed else []
    return from_arrow(table.select(named_index + others), notes)
