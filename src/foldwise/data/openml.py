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
from typing import Any

from foldwise.data.download import download, download_to_cache
from foldwise.data.pins import Pin, keep, pin_named
from foldwise.errors import FoldwiseError, without_secrets
from foldwise.files import DOWNLOADS


@contextmanager
def _reply(kind: str, number: int, key: str) -> Iterator[Any]:
    server = os.environ.get("FOLDWISE_OPENML_SERVER", "https://www.openml.org")
    with tempfile.TemporaryDirectory() as folder:
        download(f"{server}/api/v1/json/{kind}/{number}", Path(folder, "reply"))
        try:
            yield json.loads(Path(folder, "reply").read_bytes())[key]
        except FoldwiseError:
            raise
        except (ValueError, KeyError, TypeError, StopIteration):
            raise FoldwiseError(
                f"{without_secrets(server)} gave no usable description of {kind} {number}."
            ) from None


def _listed(given: Any) -> list[Any]:
    """OpenML gives a list of one as the thing itself."""
    return given if isinstance(given, list) else [given] if given else []


def names_in(given: str | list[str] | None) -> list[str]:
    return [name.strip(" \"'") for entry in _listed(given) for name in entry.split(",")]


def dataset_pin(number: int) -> Pin:
    with _reply("data", number, "data_set_description") as about:
        url, md5 = about["url"], about["md5_checksum"]
    sha256 = download_to_cache(url)
    with (DOWNLOADS / sha256).open("rb") as handle:
        if hashlib.file_digest(handle, "md5").hexdigest() != md5:
            (DOWNLOADS / sha256).unlink()
            raise FoldwiseError(f"{url} does not have the checksum that OpenML declares. It was not kept.")
    status = about.get("status", "active")
    notes = [
        f"OpenML lists it as {status.replace('_', ' ')}, so it may be faulty; look for a newer version"
    ] * (status != "active")
    return Pin(
        url,
        sha256,
        target=about.get("default_target_attribute"),
        drop=names_in(about.get("row_id_attribute")) + names_in(about.get("ignore_attribute")),
        credit=f"OpenML dataset {number} ({about.get('name')}).",
        notes=notes + [f"OpenML warns: {about[key]}" for key in ("warning", "error") if about.get(key)],
    )


def task_pin(number: int) -> Pin:
    with _reply("task", number, "task") as task:
        inputs = {entry["name"]: entry for entry in _listed(task["input"])}
        data, url = (
            inputs["source_data"]["data_set"],
            inputs["estimation_procedure"]["estimation_procedure"]["data_splits_url"],
        )
        dataset, target = int(data["data_set_id"]), data["target_feature"]
    pin = dataset_pin(dataset)
    # The dataset's own target is no feature, even where the task predicts another column.
    drop = [*pin.drop, *(name for name in names_in(pin.target) if name != target)]
    return replace(
        pin,
        target=target,
        drop=drop,
        credit=f"OpenML task {number}, on {pin.credit}",
        splits={"url": url, "sha256": download_to_cache(url)},
    )


def _task_name(number: int) -> str:
    with _reply("task", number, "task") as task:
        found = re.fullmatch(r"Task \d+: (.+) \([^()]*\)", task.get("task_name", ""))
    return found[1] if found else f"task-{number}"


def suite_tasks(number: int, download: bool) -> dict[str, int]:
    """By the names of their datasets."""
    if pin := pin_named(f"openml-suite:{number}"):
        return pin.tasks
    if not download:
        raise FoldwiseError(
            f"only OpenML can say what suite {number} holds. `foldwise fetch` and `foldwise run` ask it."
        )
    with _reply("study", number, "study") as suite:
        numbers = list(map(int, _listed(suite["tasks"]["task_id"])))
    names = list(map(_task_name, numbers))
    tasks = {
        name if names.count(name) == 1 else f"{name}-{task}": task
        for name, task in zip(names, numbers, strict=True)
    }
    keep(f"openml-suite:{number}", Pin(tasks=tasks))
    return tasks
