"""Rule `table`: read a dataset once, and keep it beside its audit."""

import inspect
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.data import pins
from foldwise.data.audit import audit
from foldwise.data.download import fetch, url_file_name
from foldwise.data.facts import Audit
from foldwise.data.raw import RawTable, from_frame
from foldwise.data.read import Data, naming, read_raw, typed_table
from foldwise.data.remote import described, pin_for
from foldwise.errors import CodeChanged, FoldwiseError
from foldwise.files import digest, file_sha256
from foldwise.fitting.build import explaining, seed_global_generators
from foldwise.fitting.instances import arguments, import_path
from foldwise.fitting.local_code import observed, observer
from foldwise.plan.model import Dataset, Generator
from foldwise.plan.state import current_table
from foldwise.problems import problem_named
from foldwise.records import save
from foldwise.store.inputs import Inputs, Present
from foldwise.store.tables import TableRecord, content_digest, read_table, write_table

TARGET = "target"


def _as_raw(made: Any) -> RawTable:
    """From a DataFrame, an array, a pair of features and target, or one of scikit-learn's bunches."""
    made = (
        (made["data"], made["target"])
        if isinstance(made, dict) and {"data", "target"} <= made.keys()
        else made
    )
    X, y = made[:2] if isinstance(made, tuple) else (made, None)
    if np.ndim(X) != 2 or (y is not None and np.shape(y) != (len(X),)):
        raise FoldwiseError("it must return a table, or a table and one target for each of its rows.")
    frame = (
        X.rename(columns=str)
        if isinstance(X, pd.DataFrame)
        else pd.DataFrame(X).rename(columns=lambda i: f"x{i + 1}")
    )
    frame = frame if y is None else frame.assign(**{TARGET: np.asarray(y)})
    return replace(from_frame(frame), targets=[] if y is None else [TARGET])


def _generate(generator: Generator) -> tuple[RawTable, Inputs]:
    observer().forget_modules()
    seed_global_generators(generator.seed)
    with observed(generator.inputs) as inputs, explaining():
        function = import_path(generator.function)
        given, _ = arguments(
            function, {"class": generator.function, "params": generator.params}, generator.seed
        )
        seeded = {"seed": generator.seed} if "seed" in inspect.signature(function).parameters else {}
        try:
            made = function(**seeded | given)
        except Exception as error:  # the user's own
            raise FoldwiseError(f"{type(error).__name__}: {error}") from None
    return _as_raw(made), inputs


def pinned(dataset: Dataset, pin: pins.Pin | None) -> Dataset:
    """With the address and the checksum of its first download."""
    if pin is None:
        return dataset
    source = replace(
        dataset.source, file_name=url_file_name(pin.url), url=dataset.source.url or pin.url, sha256=pin.sha256
    )
    return replace(dataset, source=source)


def finished(raw: RawTable, dataset: Dataset) -> Data:
    data = typed_table(raw, dataset.options, dataset.target_kind)
    if data.y is None:
        return data
    with naming(f"column {data.y.name!r}"):
        return replace(data, y=problem_named(dataset.problem).target.finish(data.y, dataset.options))


def audited(data: Data, problem: str) -> Audit:
    return audit(data, None if data.y is None else problem_named(problem).target.audit(data.X, data.y))


def _read(dataset: Dataset) -> tuple[Data, pins.Pin | None, Inputs]:
    if dataset.generator:
        with naming(dataset.generator.function):
            raw, inputs = _generate(dataset.generator)
            return finished(raw, dataset), None, inputs
    source = dataset.source
    pin = None if source.sha256 and not (source.openml or source.task) else pin_for(source)
    file = pinned(dataset, pin).source
    if source.sha256 not in (None, file.sha256):
        raise FoldwiseError(f"it has the checksum {file.sha256}, not the declared {source.sha256}.")
    path = fetch(file)
    with naming(source.path or dataset.options.member or file.file_name):
        raw = read_raw(path, dataset.options)
        data = finished(described(raw, source, pin) if pin else raw, dataset)
        if source.path and file_sha256(path) != source.sha256:
            raise FoldwiseError("it changed after the run started. Run again.")
    if pin:  # only what could be read is pinned
        pins.keep(pins.name_of(source), pin)
    return data, pin, {}


def make_table(dataset: Dataset) -> TableRecord:
    with naming(f"dataset {dataset.name!r}"):
        data, pin, inputs = _read(dataset)
    frame = data.X if data.y is None else data.X.assign(**{str(data.y.name): data.y})
    content = content_digest(frame) if data.y is not None else digest([content_digest(frame), "no target"])
    record = TableRecord(content, audited(data, dataset.problem), pin, inputs)
    dataset.record_path.unlink(missing_ok=True)
    write_table(dataset.table_path, frame)
    save(dataset.record_path, record)
    return record


def table_record(dataset: Dataset) -> TableRecord:
    return current_table(dataset, Present()) or make_table(dataset)


def load_table(dataset: Dataset, planned: str | None = None) -> Data:
    """`planned` is the digest that the table must have."""
    record = table_record(dataset)
    if (frame := read_table(dataset.table_path)) is None:  # damaged: it is only a cache
        record, frame = make_table(dataset), read_table(dataset.table_path)
    if frame is None or planned not in (None, record.digest):
        raise CodeChanged(f"The dataset {dataset.name!r} changed after the run started. Run again.")
    y = frame.pop(frame.columns[-1]) if record.audit.target else None
    return Data(frame, y, record.audit.notes)
