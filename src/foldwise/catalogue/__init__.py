"""Built-in datasets, classifiers, preprocessings and published figures, kept as data."""

from functools import cache
from pathlib import Path

import yaml

from foldwise.files import Json

FOLDER = Path(__file__).parent


@cache
def load(name: str) -> dict[str, Json]:
    """The content of the catalogue's file of this name. It is shared, so nothing may write into it."""
    loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
    return yaml.load((FOLDER / f"{name}.yaml").read_bytes(), loader)


def published_files() -> dict[str, Path]:
    """The built-in files of published figures, by the name that a study's `published` gives."""
    return {path.stem: path for path in sorted((FOLDER / "published").glob("*.yaml"))}
