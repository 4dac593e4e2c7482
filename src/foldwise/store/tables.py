"""A dataset as it was read: a Parquet file, beside a record of its content and its audit."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from foldwise.data.facts import Audit
from foldwise.data.pins import Pin
from foldwise.files import replacing
from foldwise.store.inputs import Inputs

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TableRecord:
    """`digest` is of the content. `pin` and `inputs` are what it came from, where its key cannot say."""

    digest: str
    audit: Audit
    pin: Pin | None
    inputs: Inputs


def content_digest(frame: "pd.DataFrame") -> str:
    """Of the names, kinds and values alone, so that it outlasts file formats and libraries."""
    import numpy as np

    hashed = hashlib.sha256()
    for name, column in frame.items():
        if column.dtype.kind in "fi":
            levels, values = column.dtype.kind, column.to_numpy(f"<{column.dtype.kind}8")
            values = (
                np.where(np.isnan(values), np.nan, values) if levels == "f" else values
            )  # one kind of NaN
        else:
            codes, labels = column.factorize()  # in order of appearance, as Parquet gives them back
            levels, values = list(labels), codes.astype("<i8")
        hashed.update(ascii([name, levels, len(values)]).encode())
        hashed.update(np.ascontiguousarray(values).data)
    return hashed.hexdigest()[:24]


def write_table(path: Path, frame: "pd.DataFrame") -> None:
    import pyarrow as pa
    import pyarrow.parquet

    table = pa.Table.from_pandas(frame, preserve_index=False)
    with replacing(path) as partial:
        pa.parquet.write_table(table, partial, use_dictionary=False, write_page_checksum=True)


def read_table(path: Path) -> "pd.DataFrame | None":
    """None if it is gone or damaged."""
    import pyarrow as pa
    import pyarrow.parquet

    try:
        with pa.parquet.ParquetFile(path, page_checksum_verification=True) as file:
            frame = file.read().to_pandas(self_destruct=True)
    except (OSError, pa.ArrowInvalid):
        return None
    pa.default_memory_pool().release_unused()
    return frame
