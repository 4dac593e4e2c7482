"""From a config to the studies that it describes. No data is read, and nothing is downloaded."""

from collections.abc import Sequence

from foldwise.checked import parse, parse_section
from foldwise.config.origin import Origin
from foldwise.config.schema import Config, StudyEntry
from foldwise.errors import raise_all, unknown
from foldwise.files import path_name
from foldwise.plan.code import use_working_folder
from foldwise.plan.expansion import expand
from foldwise.plan.model import ResolvedConfig
from foldwise.plan.outline import Outline, Scope
from foldwise.problems.declarations import declarations


def _top_level(origin: Origin) -> Config:
    """The config with its entries unchecked. A mistake at this level is raised at once."""
    mistakes: list[str] = []
    config = parse(Config, origin.read(), "", mistakes)
    raise_all([f"{origin.name}: {mistake}" for mistake in mistakes])
    assert config is not None
    return config


def _study_name_mistakes(config: Config, only: Sequence[str]) -> list[str]:
    mistakes = [unknown("study", name, config.studies) for name in only if name not in config.studies]
    folders = {path_name(name).casefold() for name in config.studies}
    if len(folders) < len(config.studies):
        mistakes.append("studies: two names differ only in letter case, and would share a report folder.")
    return mistakes


def _outlines(scope: Scope, only: Sequence[str]) -> list[Outline]:
    entries = parse_section(StudyEntry, scope.config.studies, "studies", scope.mistakes)
    outlines = []
    for name, entry in entries.items():
        if entry is None or (only and name not in only):
            continue
        if entry.problem in declarations():
            outlines.append(Outline(scope, name, entry, declarations()[entry.problem]))
        else:
            scope.mistakes.append(
                f"studies.{name}.problem: {unknown('problem', entry.problem, declarations())}"
            )
    return outlines


def _refuse_too_large(outlines: list[Outline], mistakes: list[str]) -> None:
    """If a study is past a limit, raise that with the `mistakes` found so far."""
    excesses = []
    for outline in outlines:
        if excess := outline.size().excess():
            excesses.append(f"{outline.where}: {excess}")
    if excesses:
        raise_all([*mistakes, *excesses])


def resolve(origin: Origin, only: Sequence[str] = (), online: bool = False) -> ResolvedConfig:
    """The studies of a config; those in `only`, if any are named.

    `online` lets it ask what an OpenML suite holds. No grid is expanded until every study's size is known.
    """
    use_working_folder()
    config = _top_level(origin)
    scope = Scope(config, _study_name_mistakes(config, only), online)
    outlines = _outlines(scope, only)
    _refuse_too_large(outlines, scope.mistakes)
    studies = [expand(outline) for outline in outlines]
    return ResolvedConfig(
        origin=origin,
        studies=studies,
        tracking=config.tracking,
        batch_size=config.batch_size,
        features_mb=config.features_mb,
        mistakes=list(dict.fromkeys(scope.mistakes)),
        warnings=list(dict.fromkeys(scope.warnings)),
    )
