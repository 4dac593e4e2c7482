"""`foldwise pack` and `foldwise merge`."""

import shlex
import shutil
from collections import Counter
from pathlib import Path

from foldwise.commands.planning import plan_of
from foldwise.config.origin import config_origin
from foldwise.errors import FoldwiseError, without_secrets
from foldwise.files import CELLS, TRIALS, digest, file_sha256, path_name, relative, replacing
from foldwise.plan.cells import Plan
from foldwise.plan.code import locate
from foldwise.plan.model import ResolvedConfig
from foldwise.plan.reasons import why
from foldwise.plan.resolve import resolve
from foldwise.plan.state import MERGED, RESULTS, current_scores, record_path
from foldwise.plan.survey import Surveyor
from foldwise.records import load
from foldwise.runtime.lock import lock_folder
from foldwise.stages.results import REQUIREMENTS, About, stored_about
from foldwise.stages.table import pinned
from foldwise.store.cells import read_stamp
from foldwise.store.environments import PREFIX, is_conda_file
from foldwise.store.packs import STORED_FIT, opened_pack, write_pack

ABOUT, FILES = "about.json", "files"
UNPACKED = Path("merged")
_CODE = (".py", ".r", ".jl", ".m", ".sh", ".js", ".pl", ".c", ".cpp", ".pyx")


def _inside(path: Path) -> str:
    """Its name in the pack. A file from outside the working folder goes under `outside`."""
    name = Path(relative(path.absolute()))
    return (
        f"{FILES}/outside/{digest(str(name))[:8]}/{name.name}"
        if name.is_absolute() or ".." in name.parts
        else f"{FILES}/{name}"
    )


def _own_files(about: About, with_data: bool) -> list[Path]:
    study = about.plan.study
    modules = [spec.origin for name in study.code.local if (spec := locate(name)) and spec.origin]
    read = [
        name
        for methods in about.methods.values()
        for facts in methods.values()
        for name in facts.inputs
        if not name.startswith(PREFIX)
    ]
    files = [
        *modules,
        *filter(is_conda_file, study.environments),
        *(name for name in read if with_data or name.lower().endswith(_CODE)),
    ]
    for name, dataset in study.datasets.items() if with_data else ():
        files += (
            [] if dataset.generator else [str(pinned(dataset, about.datasets[name].pin).source.local_path)]
        )
    return [file for path in map(Path, files) for file in (path, *path.rglob("*")) if file.is_file()]


def pack(config: ResolvedConfig, out: Path, with_data: bool) -> int:
    """Returns the number of cells."""
    (study,), surveyor = config.studies, Surveyor(config)
    plan = plan_of(study)
    if not current_scores(plan, surveyor.survey(plan), surveyor.present):
        raise FoldwiseError(
            f"The results of {study.name!r} are not those of its config and code as they are now. Run it "
            "first."
        )
    records, cells = record_path(study.name, RESULTS), set(plan.paths())
    trials = {
        path
        for evaluation, _ in plan.evaluations
        if evaluation.trials
        for path in (TRIALS / evaluation.trials).glob("*.cell")
    }
    members: dict[str, Path | str] = {
        ABOUT: without_secrets((records / ABOUT).read_text(encoding="utf-8")),
        f"{FILES}/{REQUIREMENTS}": study.report_folder / REQUIREMENTS,
        f"{FILES}/scores.csv": study.report_folder / "scores.csv",
    }
    texts = [
        path for path in map(Path, [*config.origin.files, "foldwise.lock", "Snakefile"]) if path.exists()
    ]
    members |= {_inside(path): without_secrets(path.read_text()) for path in texts}
    members |= {_inside(path): path for path in _own_files(stored_about(study.name), with_data)}
    if out.exists() and any(
        isinstance(path, Path) and out.samefile(path) for path in [*members.values(), *texts]
    ):
        raise FoldwiseError(f"The pack would overwrite {out}. Choose another --out.")
    write_pack(out, members | {str(path): Path(path) for path in sorted([*cells, *map(str, trials)])})
    return len(cells)


def _place(name: str, packed: Path) -> Path | None:
    """Where a stored fit goes; None if this folder has it. With other inputs, it goes beside ours."""
    theirs, ours = read_stamp(str(packed)), read_stamp(name)
    if theirs is None:
        raise FoldwiseError(f"The file is damaged: {name} is no cell. Nothing was changed.")
    if ours is None:
        return Path(name) if not Path(name).exists() else None
    beside = Path(name).with_suffix(f".{digest(theirs.inputs)}.cell")
    return (
        beside
        if ours.inputs != theirs.inputs and Path(name).is_relative_to(CELLS) and not beside.exists()
        else None
    )


def _add_all(files: dict[Path, Path]) -> None:
    """All or none. None of the places exists yet."""
    added = []
    try:
        for place, source in files.items():
            with replacing(place) as partial:
                shutil.copyfile(source, partial)
            added.append(place)
    except BaseException:
        for place in added:
            place.unlink()
        raise


def _differences(theirs: Plan, config_file: Path | None) -> list[str]:
    """Why the config here would still fit pipelines that the pack has."""
    origin = config_origin([config_file] if config_file else [])
    if not all(Path(file).exists() for file in origin.files):
        return [f"There is no {origin.name} here."]
    config = resolve(origin)
    if config.mistakes:
        return [
            f"{origin.name} has problems, so the cells were not held against it. `foldwise check` lists them."
        ]
    surveyor, packed, usable = Surveyor(config), set(theirs.paths()), set()
    names = {evaluation.names for evaluation, _ in theirs.evaluations}
    reasons = Counter[str]()
    for plan in map(plan_of, config.studies):
        found = surveyor.survey(plan)
        usable |= packed & found.stored.keys()
        own = plan.study.name == theirs.study.name
        reasons.update(
            why(cell, theirs, surveyor.present)
            for path, cell in found.pending.items()
            if path in packed or own and cell.evaluation.names in names
        )
    told = [f"{len(usable):,} of its {len(packed):,} cells serve {origin.name} as it is, with no refit."]
    told += [f"{n:>8,}  differ (theirs -> ours): {reason}" for reason, n in reasons.items()]
    if not reasons and len(usable) < len(packed):
        told.append(
            "The others are of datasets or methods that it does not name, or whose data is not here yet."
        )
    return told


def merge(path: Path, config_file: Path | None) -> list[str]:
    """Returns what to tell. It runs nothing that is in the file, and replaces nothing that is here."""
    with opened_pack(path) as (folder, names):
        if (about := load(About, folder / ABOUT)) is None:
            raise FoldwiseError(
                f"{path} does not describe a study in a form that this foldwise reads. Nothing was changed."
            )
        fits = {name: folder / name for name in names if STORED_FIT.fullmatch(name)}
        if missing := set(about.plan.paths()) - fits.keys():
            raise FoldwiseError(
                f"{path} is damaged: it lacks {len(missing):,} of its cells. Nothing was changed."
            )
        study, mark = about.plan.study.name, file_sha256(path)[:8]
        home = UNPACKED / f"{path_name(study)}-{mark}"
        others = {
            home / Path(name).relative_to(FILES): folder / name
            for name in names
            if name.startswith(f"{FILES}/")
        }
        others[record_path(study, MERGED) / f"{mark}.json"] = folder / ABOUT
        with lock_folder():
            new = {place: source for name, source in fits.items() if (place := _place(name, source))}
            _add_all(new | {place: source for place, source in others.items() if not place.exists()})
    added = sum(place.is_relative_to(CELLS) for place in new)
    return [
        f"Added {added:,} cells of {study!r}. Its config and code are in {home}, to read; none of it "
        "was run.",
        *_differences(about.plan, config_file),
        f"`foldwise run` fits what is missing. `foldwise report {shlex.quote(study)}` uses the stored cells "
        "as they are.",
    ]
