"""Which files and overrides make up a config."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from foldwise.config.schema import Config
from foldwise.config.yaml_files import read_yaml
from foldwise.files import Json, relative
from foldwise.workflow import DEFAULT_CONFIG

_DIRECTIVE = re.compile(r"""^configfile:\s*(["'])(.+?)\1""", re.MULTILINE)


def merged(base: Json, override: Json) -> Json:
    """`base` with the values of `override`. Mappings are joined key by key, at every depth."""
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    return base | {key: merged(base.get(key), value) for key, value in override.items()}


def is_our_key(key: object) -> bool:
    """Whether a top-level key is foldwise's. A near miss counts, so that it is refused as a typo."""
    return bool(get_close_matches(str(key), Config.model_fields, cutoff=0.75))


def _ours(entries: Json) -> Json:
    """A config's top level, without the keys of a user's own rules."""
    if not isinstance(entries, dict):
        return entries
    return {key: value for key, value in entries.items() if is_our_key(key)}


@dataclass(frozen=True)
class Origin:
    """A config's files, of which a later extends an earlier. With `shared`, a user's rules read them too."""

    files: list[str]
    shared: bool = False
    overrides: dict[str, Json] = field(default_factory=dict)

    def read(self) -> Json:
        """The content of the files with the overrides, still unchecked."""
        config: Json = {}
        for file in self.files:
            content = read_yaml(Path(file))
            config = merged(config, _ours(content) if self.shared else content)
        overrides = _ours(self.overrides)
        return merged(config, overrides) if overrides else config

    def exists(self) -> bool:
        """Whether all of its files are there."""
        return all(Path(file).exists() for file in self.files)

    @property
    def name(self) -> str:
        return self.files[-1] if self.files else "the config"


def _declared_in_snakefile() -> list[Path]:
    """The files that the `configfile:` lines of the folder's Snakefile name."""
    snakefile = Path("Snakefile")
    if not snakefile.is_file():
        return []
    return [Path(name) for _quote, name in _DIRECTIVE.findall(snakefile.read_text())]


def config_origin(
    given: Sequence[Path], declared: Sequence[Path] | None = None, overrides: dict[str, Json] | None = None
) -> Origin:
    """The files `given` on the command line, else the Snakefile's `configfile:` lines, else config.yaml."""
    if declared is None:
        declared = _declared_in_snakefile()
    files = list(given or declared)
    if not given and not any("studies" in read_yaml(path) for path in declared):
        files.insert(0, DEFAULT_CONFIG)
    return Origin([relative(path) for path in files], shared=bool(declared), overrides=overrides or {})
