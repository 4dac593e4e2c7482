"""A dataset as it was read: a Parquet file, beside a record of its content and its audit."""

import hashlib
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from foldwise.data.facts import Audit
from foldwise.data.pins import Pin
from foldwise.files import replacing
from foldwise.store.inputs import Inputs

if TYPE_CHECKING:
    import pandas as pd

MAPPED_VALUES = 2_000_000  # from this size, workers share one copy of a table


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


def _write_map(path: Path, frame: "pd.DataFrame") -> None:
    """Beside the table, with its checksum in its name. NaN stays a number, so that reading copies nothing."""
    import pyarrow as pa
    import pyarrow.parquet

    # Text is read back, so that categories have the same order either way.
    with pa.parquet.ParquetFile(path) as stored:
        text = stored.read([name for name in frame if frame[name].dtype.kind not in "fi"])
    table = pa.table(
        {
            name: text[name] if name in text.column_names else pa.array(frame[name], from_pandas=False)
            for name in frame
        }
    ).unify_dictionaries()
    with (
        replacing(unnamed := path.with_suffix(".new")) as partial,
        pa.ipc.new_file(partial, table.schema) as file,
    ):
        file.write_table(table)
    unnamed.replace(path.with_suffix(f".{zlib.crc32(pa.memory_map(str(unnamed)).read_buffer()):08x}.arrow"))


def _read_map(path: Path) -> "pd.DataFrame | None":
    import pyarrow as pa

    for file in path.parent.glob(f"{path.stem}.*.arrow"):
        content = pa.memory_map(str(file)).read_buffer()
        if file.suffixes[0] == f".{zlib.crc32(content):08x}":
            return pa.ipc.open_file(content).read_all().to_pandas(split_blocks=True)
    return None


def write_table(path: Path, frame: "pd.DataFrame") -> None:
    import pyarrow as pa
    import pyarrow.parquet

    for outdated in path.parent.glob(f"{path.stem}.*.arrow"):
        outdated.unlink()
    table = pa.Table.from_pandas(frame, preserve_index=False)
    with replacing(path) as partial:
        pa.parquet.write_table(
            table,
            partial,
            compression="none",
            use_dictionary=False,
            write_statistics=False,
            write_page_checksum=True,
        )
    if frame.size >= MAPPED_VALUES:
        _write_map(path, frame)


def read_table(path: Path) -> "pd.DataFrame | None":
    """None if it is gone or damaged."""
    import pyarrow as pa
    import pyarrow.parquet

    if (mapped := _read_map(path)) is not None:
        return mapped
    try:
        with pa.parquet.ParquetFile(path, page_checksum_verification=True) as file:
            frame = file.read().to_pandas(self_destruct=True)
    except (OSError, pa.ArrowInvalid):
        return None
    pa.default_memory_pool().release_unused()
    return frame
