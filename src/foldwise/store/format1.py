"""Where cell format 1 kept things.

Its cell files are still read as they are; only their keys have changed.
"""

from pathlib import Path
from typing import Any

from foldwise.files import CELLS, PREPARED, digest

# Our estimators' modules that were edited since, with no change to any result: their digest now, and then.
SAME_RESULTS = {
    "3d3284cc8891d69332196f0f": "c6da29499d2b5201fbdfcc09",  # annealed.py
    "f45e576fd869a9791ee9b826": "50d719ded5df3acd77cbfbfc",  # columns.py
    "a5bbc33dab5f7ab6c93f5bc5": "8b591969331aeb4c0e58cd0f",  # cws.py
    "01dc0bfe1f78b85858a5a1d5": "aee628cfff3e768343e96707",  # cws_plus.py
    "88beb11f6780cc1bbffe8b52": "82e46c006fc8fce4cefaeae2",  # kmeans/classifier.py
    "4b1fb193ff41a92840854da7": "29b613b62ecda43e390b006d",  # kmeans/simd.py
    "69993223400c39c8fc0616ab": "17bd81ea633a937e584f1bf3",  # modl/encoder.py
    "f17b8b8e90290af59d8f7c16": "38bedb7c1d3c37d2a5c1ccac",  # sridhcr.py
    "18814cd3960608838e9758c3": "e510fb227b923e535b6f9cc2",  # unsupervised.py
}
_ADDED_MODULES = ("foldwise.estimators.private",)
_SPLIT_DEFAULTS = {"folds": 5, "repeats": 1, "shuffle": True}
_UNORDERED = ("drop", "categorical", "missing")


def _set_keys(split: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in split.items() if value != _SPLIT_DEFAULTS.get(key) and key != "gap"}


def dataset_key(sha256: str | None, options: dict[str, Any]) -> str:
    reading = {
        key: value
        for key, value in options.items()
        if value not in (None, [], {}) and (key, value) != ("skip_rows", 0)
    }
    reading |= {key: sorted(reading[key], key=repr) for key in _UNORDERED if key in reading}
    if "merge" in reading:
        reading["merge"] = {name: sorted(labels) for name, labels in reading["merge"].items()}
    return digest([1, sha256, reading])


def table_path(dataset: str) -> Path:
    return PREPARED / f"{dataset}.parquet"


def search_identity(
    space: dict[str, Any], metric: Any, cv: dict[str, Any], n_iter: int | None
) -> dict[str, Any]:
    return {"space": space, "metric": metric, "cv": _set_keys(cv), "n_iter": n_iter}


def pipeline_key(
    steps: list[Any], search: dict[str, Any], seed: int, code: dict[str, Any], positive: str | None
) -> str:
    modules = {
        name: SAME_RESULTS.get(now, now)
        for name, now in code["modules"].items()
        if name not in _ADDED_MODULES
    }
    key = digest([steps, search, seed, {**code, "modules": modules}])
    return digest([key, positive]) if search and positive else key


def folder(dataset: str, split: dict[str, Any], seed: int, pipeline: str) -> str:
    return f"{CELLS}/{digest([dataset, _set_keys(split | {'repeats': 1}), seed])}/{pipeline}"


def cell_path(folder: str, repeat: int, fold: int) -> str:
    return f"{folder}/r{repeat}-f{fold}.cell"


def reported_cells(
    study: dict[str, Any],
) -> list[tuple[tuple[str, str, str], str, list[tuple[int, int, str]]]]:
    """From a report's record: each pipeline's names on each dataset, its `select`, and its cells."""
    found = []
    for i, j in study["grid"]:
        sample, pipeline = study["samples"][i], study["pipelines"][j]
        dataset, search = sample["dataset"], {}
        if tune := pipeline["tune"]:
            own = {key: value for key, value in tune["metric"].items() if key not in ("title", "rope")}
            search = search_identity(
                tune["space"], own if own["function"] else tune["metric_name"], tune["cv"], tune["n_iter"]
            )
        key = pipeline_key(pipeline["steps"], search, pipeline["seed"], pipeline["code"], dataset["positive"])
        place = folder(
            dataset_key(dataset["source"]["sha256"], dataset["options"]), sample["split"], sample["seed"], key
        )
        numbers = [
            (repeat, fold)
            for repeat in range(sample["split"]["repeats"])
            for fold in range(sample["n_folds"])
        ]
        names = dataset["name"], pipeline["preprocessing"], pipeline["method"]
        found.append(
            (names, pipeline["select"], [(*number, cell_path(place, *number)) for number in numbers])
        )
    return found


def reported_tables(study: dict[str, Any]) -> set[str]:
    datasets = [sample["dataset"] for sample in study["samples"]]
    return {dataset_key(dataset["source"]["sha256"], dataset["options"]) for dataset in datasets}
