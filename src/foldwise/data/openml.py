"""OpenML's datasets, tasks and suites, through its JSON API."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from foldwise.data.download import download, download_to_cache
from foldwise.data.pins import Pin, keep, pin_named
from foldwise.errors import FoldwiseError, without_secrets
from foldwise.files import DOWNLOADS

Entry = TypeVar("Entry")


@contextmanager
def _description(kind: str, number: int, key: str) -> Iterator[dict[str, Any]]:
    """The part `key` of OpenML's reply. A field that the block finds missing is blamed on the server."""
    server = os.environ.get("FOLDWISE_OPENML_SERVER", "https://www.openml.org")
    with tempfile.TemporaryDirectory() as folder:
        reply = Path(folder, "reply")
        download(f"{server}/api/v1/json/{kind}/{number}", reply)
        try:
            yield json.loads(reply.read_bytes())[key]
        except FoldwiseError:
            raise
        except (ValueError, KeyError, TypeError, StopIteration):
            raise FoldwiseError(
                f"{without_secrets(server)} gave no usable description of {kind} {number}."
            ) from None


def _as_list(field: Entry | list[Entry] | None) -> list[Entry]:
    """A field's entries. OpenML gives a list of one as the entry itself."""
    if isinstance(field, list):
        return field
    return [field] if field else []


def names_in(field: str | list[str] | None) -> list[str]:
    """The names of the columns in a field, whose entries may each hold several, between commas."""
    names = []
    for entry in _as_list(field):
        names += [name.strip(" \"'") for name in entry.split(",")]
    return names


def _check_md5(path: Path, declared: str, url: str) -> None:
    with path.open("rb") as handle:
        actual = hashlib.file_digest(handle, "md5").hexdigest()
    if actual != declared:
        path.unlink()
        raise FoldwiseError(f"{url} does not have the checksum that OpenML declares. It was not kept.")


def _warnings(description: dict[str, Any]) -> list[str]:
    warnings = []
    status = description.get("status", "active")
    if status != "active":
        warnings.append(
            f"OpenML lists it as {status.replace('_', ' ')}, so it may be faulty; look for a newer version"
        )
    for key in ("warning", "error"):
        if description.get(key):
            warnings.append(f"OpenML warns: {description[key]}")
    return warnings


def dataset_pin(number: int) -> Pin:
    """Download a dataset into the cache, and give its pin."""
    with _description("data", number, "data_set_description") as dataset:
        url = dataset["url"]
        md5 = dataset["md5_checksum"]
    sha256 = download_to_cache(url)
    _check_md5(DOWNLOADS / sha256, md5, url)
    return Pin(
        url,
        sha256,
        target=dataset.get("default_target_attribute"),
        drop=names_in(dataset.get("row_id_attribute")) + names_in(dataset.get("ignore_attribute")),
        credit=f"OpenML dataset {number} ({dataset.get('name')}).",
        notes=_warnings(dataset),
    )


def task_pin(number: int) -> Pin:
    """Download a task's dataset and splits into the cache, and give its pin."""
    with _description("task", number, "task") as task:
        inputs = {entry["name"]: entry for entry in _as_list(task["input"])}
        dataset = int(inputs["source_data"]["data_set"]["data_set_id"])
        target = inputs["source_data"]["data_set"]["target_feature"]
        splits_url = inputs["estimation_procedure"]["estimation_procedure"]["data_splits_url"]
    pin = dataset_pin(dataset)
    # The dataset's own target is no feature, even where the task predicts another column.
    drop = [*pin.drop, *(name for name in names_in(pin.target) if name != target)]
    return replace(
        pin,
        target=target,
        drop=drop,
        credit=f"OpenML task {number}, on {pin.credit}",
        splits={"url": splits_url, "sha256": download_to_cache(splits_url)},
    )


def _task_name(number: int) -> str:
    with _description("task", number, "task") as task:
        title = re.fullmatch(r"Task \d+: (.+) \([^()]*\)", task.get("task_name", ""))
    return title[1] if title else f"task-{number}"


def suite_tasks(number: int, download: bool) -> dict[str, int]:
    """The numbers of a suite's tasks, by their datasets' names. OpenML is asked only if `download` is set."""
    if pin := pin_named(f"openml-suite:{number}"):
        return pin.tasks
    if not download:
        raise FoldwiseError(
            f"only OpenML can say what suite {number} holds. `foldwise fetch` and `foldwise run` ask it."
        )
    with _description("study", number, "study") as suite:
        numbers = list(map(int, _as_list(suite["tasks"]["task_id"])))
    names = list(map(_task_name, numbers))
    tasks = {
        name if names.count(name) == 1 else f"{name}-{task}": task
        for name, task in zip(names, numbers, strict=True)
    }
    keep(f"openml-suite:{number}", Pin(tasks=tasks))
    return tasks
