"""Say in words why cells will run, by comparing a study with the one that was last scored."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foldwise.axes import AXIS_NAMES
from foldwise.plan.cells import Cell, Plan
from foldwise.plan.model import Pipeline, Resampling
from foldwise.plan.revisions import revisions
from foldwise.plan.survey import raised_limits
from foldwise.plan.values import shown
from foldwise.store.cells import read_stamp
from foldwise.store.environments import shown_input
from foldwise.store.inputs import Present


def _differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key in sorted(old.keys() | new.keys()):
        before, after = (shown(side[key]) if key in side else "default" for side in (old, new))
        if before != after:
            yield f"{key} {before} -> {after}"


def _settings(resampling: Resampling) -> dict[str, Any]:
    dataset, split = resampling.dataset, resampling.split
    found = {"problem": dataset.problem, "weights": dataset.weights, "n_clusters": dataset.n_clusters}
    found |= dataset.generator.params if dataset.generator else {}
    return found | dataset.options.model_dump() | (split.model_dump(exclude={"repeats"}) if split else {})


def pipeline_changes(old: Pipeline, new: Pipeline) -> Iterator[str]:
    before, after = ([step["class"] for step in pipeline.steps] for pipeline in (old, new))
    if before != after:
        yield f"steps {shown(before)} -> {shown(after)}"
        return
    for old_step, new_step in zip(old.steps, new.steps, strict=True):
        yield from _differences(old_step["params"], new_step["params"])
    yield from (f"tune {change}" for change in _differences(old.choosing, new.choosing))
    yield from _differences(
        *({k: v for k, v in p.fitting.items() if k not in ("steps", "code", "seed")} for p in (old, new))
    )
    if edited := sorted({name for name, _ in old.code.modules.items() ^ new.code.modules.items()}):
        yield f"the code of {', '.join(edited)} changed"
    yield from _differences(old.code.libraries, new.code.libraries)


def _why_replaced(cell: Cell, present: Present) -> str:
    method = cell.evaluation.pipeline.method
    if not (stamp := read_stamp(cell.path)):
        return "the cell file is damaged"
    if changed := present.changed(stamp.inputs):
        return f"{method}: {', '.join(map(shown_input, changed[:5]))} changed"
    return f"{method}: failed before, and {' and '.join(raised_limits(cell.path, cell.limits))} was raised"


def why(cell: Cell, old: Plan | None, present: Present) -> str:
    evaluation = cell.evaluation
    resampling, pipeline, name = (
        evaluation.resampling,
        evaluation.pipeline,
        evaluation.resampling.dataset.name,
    )
    if Path(cell.path).exists():
        return _why_replaced(cell, present)
    if old is None:
        return "not run before"
    known = zip(old.study.resamplings, old.tables, strict=True)
    earlier, table = next(((r, table) for r, table in known if r.dataset.name == name), (None, None))
    same_method = [p for p in old.study.pipelines if p.method == pipeline.method]
    old_pipeline = next((p for p in same_method if p.preprocessing == pipeline.preprocessing), None)
    if earlier is None or table is None:
        return f"{name}: new dataset"
    if old_pipeline is None:
        return (
            f"{pipeline.preprocessing}: new preprocessing"
            if same_method
            else f"{pipeline.method}: new method"
        )
    if earlier.seed != resampling.seed:
        return f"seed {earlier.seed} -> {resampling.seed}"
    changes = list(_differences(_settings(earlier), _settings(resampling)))
    if table.digest != evaluation.table and (
        earlier.dataset.source != resampling.dataset.source or not changes
    ):
        changes.insert(0, "the data changed")
    if changes:
        return f"{name}: {', '.join(changes)}"
    if changes := list(pipeline_changes(old_pipeline, pipeline)):
        return f"{pipeline.method}: {', '.join(changes)}"
    if pipeline.inner and table.positive != evaluation.positive:
        return f"{name}: the positive class changed, and {pipeline.method} chooses on inner folds"
    for axis, value in evaluation.level.on(AXIS_NAMES).items():
        if value not in old.study.values_of(axis):
            return f"{axis} {shown(value)}: new level"
    if earlier.split and resampling.split and cell.fold.repeat >= earlier.split.repeats:
        return f"repeats {earlier.split.repeats} -> {resampling.split.repeats}"
    if revised := revisions(pipeline, table.classes):
        return f"{pipeline.method}: {'; '.join(revised)}"
    return "not stored (deleted, retried, or excluded until now)"
