"""Which files and overrides make up a config."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import reduce
from pathlib import Path
from typing import Any

from foldwise.config.schema import Config
from foldwise.config.yaml_files import read_yaml
from foldwise.files import relative
from foldwise.workflow import DEFAULT_CONFIG

_DIRECTIVE = re.compile(r"""^configfile:\s*(["'])(.+?)\1""", re.MULTILINE)


def merged(base: Any, override: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    return {**base, **{key: merged(base.get(key), value) for key, value in override.items()}}


def is_our_key(key: object) -> bool:
    """One that is nearly ours counts, so that it is refused as a typo."""
    return bool(get_close_matches(str(key), Config.model_fields, cutoff=0.75))


def _ours(entries: Any) -> Any:
    """Without the keys of a user's own rules."""
    if not isinstance(entries, dict):
        return entries
    return {k: v for k, v in entries.items() if is_our_key(k)}


@dataclass(frozen=True)
class Origin:
    """A later file extends an earlier one. With `shared`, the files serve a user's own rules too."""

    files: list[str]
    shared: bool = False
    overrides: dict[str, Any] = field(default_factory=dict)

    def read(self) -> Any:
        parts = [read_yaml(Path(file)) for file in self.files]
        return reduce(
            merged,
            [
                *map(_ours if self.shared else lambda part: part, parts),
                *filter(None, [_ours(self.overrides)]),
            ],
            {},
        )

    @property
    def name(self) -> str:
        return self.files[-1] if self.files else "the config"


def config_origin(
    given: Sequence[Path], declared: Sequence[Path] | None = None, overrides: dict[str, Any] | None = None
) -> Origin:
    """The files `given` on the command line, else the Snakefile's `configfile:` lines, else config.yaml."""
    if declared is None:
        snakefile = Path("Snakefile").read_text() if Path("Snakefile").is_file() else ""
        declared = [Path(name) for _, name in _DIRECTIVE.findall(snakefile)]
    files = list(given or declared)
    if not given and not any("studies" in read_yaml(path) for path in declared):
        files.insert(0, DEFAULT_CONFIG)
    return Origin([relative(path) for path in files], bool(declared), overrides or {})
