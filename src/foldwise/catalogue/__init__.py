"""Built-in datasets, classifiers, preprocessings and published figures, kept as data."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

FOLDER = Path(__file__).parent


@cache
def load(name: str) -> dict[str, Any]:
    return yaml.load((FOLDER / f"{name}.yaml").read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def published_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted((FOLDER / "published").glob("*.yaml"))}
