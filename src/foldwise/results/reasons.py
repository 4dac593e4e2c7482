"""Say in words why cells will run, by comparing a study with the one last reported."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foldwise.results.store import read_stamp
from foldwise.results.survey import Survey, Task, last_reported_study, raised_limits
from foldwise.study.model import Pipeline, Sample, Study
from foldwise.study.pipelines import shown


def _differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key in sorted(old.keys() | new.keys()):
        before, after = (shown(side[key]) if key in side else "default" for side in (old, new))
        if before != after:
            yield f"{key} {before} -> {after}"


def _sample_changes(old: Sample, new: Sample) -> Iterator[str]:
    if old.dataset.source.sha256 != new.dataset.source.sha256:
        yield "the data changed"
    yield from _differences(old.dataset.options.model_dump(), new.dataset.options.model_dump())
    yield from _differences(
        old.split.model_dump(exclude={"repeats"}), new.split.model_dump(exclude={"repeats"})
    )


def _pipeline_changes(old: Pipeline, new: Pipeline) -> Iterator[str]:
    before, after = ([step["class"] for step in pipeline.steps] for pipeline in (old, new))
    if before != after:
        yield f"steps {shown(before)} -> {shown(after)}"
        return
    for old_step, new_step in zip(old.steps, new.steps, strict=True):
        yield from _differences(old_step["params"], new_step["params"])
    yield from (f"tune {change}" for change in _differences(old.search, new.search))
    edited = sorted({name for name, _ in old.code.modules.items() ^ new.code.modules.items()})
    if edited:
        yield f"the code of {', '.join(edited)} changed"
    yield from _differences(old.code.libraries, new.code.libraries)


def _why(task: Task, old: Study | None) -> str:
    sample, pipeline = task.group.sample, task.group.pipeline
    if Path(task.path).exists():
        raised = raised_limits(task.path, task.limits) if read_stamp(task.path) else None
        return (
            f"{pipeline.method}: failed before, and {' and '.join(raised)} was raised"
            if raised
            else "the cell file is damaged"
        )
    if old is None:
        return "not run before"
    old_sample = next((s for s in old.samples if s.dataset.name == sample.dataset.name), None)
    same_method = [p for p in old.pipelines if p.method == pipeline.method]
    old_pipeline = next((p for p in same_method if p.preprocessing == pipeline.preprocessing), None)
    if old_sample is None:
        return f"{sample.dataset.name}: new dataset"
    if old_pipeline is None:
        return (
            f"{pipeline.preprocessing}: new preprocessing"
            if same_method
            else f"{pipeline.method}: new method"
        )
    if old_sample.seed != sample.seed:
        return f"seed {old_sample.seed} -> {sample.seed}"
    if old_sample.key != sample.key:
        return (
            f"{sample.dataset.name}: "
            f"{', '.join(_sample_changes(old_sample, sample)) or 'foldwise reads or splits it differently'}"
        )
    if old_pipeline.key != pipeline.key:
        return f"{pipeline.method}: {', '.join(_pipeline_changes(old_pipeline, pipeline))}"
    if pipeline.tune and old_sample.dataset.positive != sample.dataset.positive:
        return f"{sample.dataset.name}: the positive class changed, and {pipeline.method} is tuned"
    if task.repeat >= old_sample.split.repeats:
        return f"repeats {old_sample.split.repeats} -> {sample.split.repeats}"
    return "not stored (deleted, retried, or excluded until now)"


def reasons(studies: list[Study], found: Survey) -> list[dict[str, Any]]:
    before = [last_reported_study(study.name) for study in studies]
    counts = Counter(
        (task.study_index, _why(task, before[task.study_index])) for task in found.pending.values()
    )
    return [{"study": studies[index].name, "reason": why, "cells": n} for (index, why), n in counts.items()]
