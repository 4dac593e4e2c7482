"""Log a fitted pipeline as an MLflow model."""

from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mlflow
import mlflow.sklearn

from foldwise.study.model import Group, Study
from foldwise.study.schema import Tracking
from foldwise.tracking.client import connect, experiment, log
from foldwise.tracking.location import tracking_uri


def _local_code(group: Group) -> list[str]:
    """The user's own modules and packages, which travel with the model."""
    tops = {name.partition(".")[0] for name in group.pipeline.code.modules} - {"foldwise"}
    specs = [spec for top in sorted(tops) if (spec := find_spec(top))]
    return [str(Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))) for spec in specs]


def _requirements(group: Group) -> list[str]:
    owners = metadata.packages_distributions()
    names = {name for top in group.pipeline.code.libraries for name in owners.get(top, [])}
    return [
        f"{name}=={metadata.version(name)}" for name in sorted(names | {"foldwise", "cloudpickle", "pandas"})
    ]


def log_model(model: Any, study: Study, group: Group, parameters: dict[str, Any], tracking: Tracking) -> str:
    """Returns the model's URI."""
    client = connect(tracking)
    mlflow.set_tracking_uri(tracking_uri(tracking))
    experiment_id = experiment(client, tracking, study.name).experiment_id
    names = dict(zip(("dataset", "preprocessing", "method"), group.names, strict=True))
    tags = {"foldwise.kind": "model", "dataset_sha256": group.sample.dataset.source.sha256}
    with mlflow.start_run(experiment_id=experiment_id, run_name=f"model: {group.label}", tags=tags) as run:
        log(client, run.info.run_id, names | parameters)
        logged = mlflow.sklearn.log_model(
            model,
            name="model",
            serialization_format="cloudpickle",  # skops refuses classes that it does not know
            code_paths=_local_code(group) or None,
            pip_requirements=_requirements(group),
        )
    return logged.model_uri
