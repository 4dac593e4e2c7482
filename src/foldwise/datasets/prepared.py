"""A dataset read once, and kept as Parquet beside its audit."""

import sys
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from foldwise.datasets.audit import audit
from foldwise.datasets.download import fetch
from foldwise.datasets.read import Data, naming, read_data
from foldwise.datasets.spec import Dataset
from foldwise.errors import FoldwiseError
from foldwise.files import file_sha256, read_record, replacing, write_json


def prepare(dataset: Dataset) -> None:
    source = dataset.source
    with naming(f"dataset {dataset.name!r}"):
        path = fetch(source)
        with naming(source.path or dataset.options.member or source.file_name):
            data = read_data(path, dataset.options)
            if file_sha256(path) != source.sha256:
                raise FoldwiseError("it changed after the run started. Run again.")
    table = pa.Table.from_pandas(data.X.assign(**{str(data.y.name): data.y}), preserve_index=False)
    with replacing(dataset.table_path) as partial:
        pa.parquet.write_table(table, partial, use_dictionary=False, write_page_checksum=True)
    write_json(dataset.audit_path, audit(data))


def load_audit(dataset: Dataset) -> dict[str, Any]:
    if read_record(dataset.audit_path) is None:
        prepare(dataset)
    return read_record(dataset.audit_path)


def load_data(dataset: Dataset) -> Data:
    def read() -> pd.DataFrame:
        with pa.parquet.ParquetFile(dataset.table_path, page_checksum_verification=True) as file:
            return file.read().to_pandas(self_destruct=True)

    try:
        frame = read()
    except (OSError, pa.ArrowInvalid):  # gone or damaged: it is only a cache
        prepare(dataset)
        frame = read()
    pa.default_memory_pool().release_unused()
    y = frame.pop(frame.columns[-1])
    return Data(frame, y)


if __name__ == "__main__":
    try:
        prepare(Dataset.model_validate_json(sys.stdin.read()))
    except FoldwiseError as error:
        sys.exit(str(error))
