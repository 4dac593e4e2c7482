"""What only a study's cells together show: seeds that change nothing, and files that changed under them."""

import zlib
from collections import defaultdict
from collections.abc import Iterator

from foldwise.fitting.instances import UNNAMED_WEIGHTS
from foldwise.fitting.observer import MIXED
from foldwise.plan.cells import Evaluation, Names
from foldwise.plan.model import Level
from foldwise.stages.outcomes import Outcome
from foldwise.store.environments import shown_input
from foldwise.words import joined


def _checksum_of_answers(folds: list[Outcome]) -> int:
    checksum = 0
    for outcome in folds:
        for values in outcome.fit.arrays.values():
            checksum = zlib.crc32(values.tobytes(), checksum)
    return checksum


class Doubts:
    """Hears of each pipeline on each dataset at each level."""

    def __init__(self) -> None:
        self._answers_by_seed: dict[tuple[Names, Level], list[int]] = defaultdict(list)
        self._digests_by_input: dict[str, set[str]] = defaultdict(set)
        self._may_ignore_weights: set[str] = set()

    def add(self, evaluation: Evaluation, folds: list[Outcome]) -> None:
        for outcome in folds:
            for name, digest in outcome.stamp.inputs.items():
                self._digests_by_input[name].add(digest)
            if any(UNNAMED_WEIGHTS in warning for warning in outcome.fit.warnings):
                self._may_ignore_weights.add(evaluation.pipeline.method)
        level = evaluation.level
        if level.model_seed is not None and all(outcome.predictions for outcome in folds):
            self._answers_by_seed[evaluation.names, level.without_seed].append(_checksum_of_answers(folds))

    def _unmoved_by_seeds(self) -> list[str]:
        """The methods that answer the same under every seed, wherever they have several."""
        tried = set()
        moved = set()
        for (names, _level), answers in self._answers_by_seed.items():
            if len(answers) > 1:
                tried.add(names.method)
            if len(set(answers)) > 1:
                moved.add(names.method)
        return sorted(tried - moved)

    def _changed_inputs(self) -> list[str]:
        changed = [name for name, seen in self._digests_by_input.items() if len(seen) > 1 or MIXED in seen]
        return sorted(map(shown_input, changed))

    def sentences(self) -> Iterator[str]:
        if changed := self._changed_inputs():
            yield (
                f"{joined(changed)} changed while the cells were fitted, so these scores mix versions. "
                "Run again."
            )
        if methods := sorted(self._may_ignore_weights):
            yield f"The fit of {joined(methods)} {UNNAMED_WEIGHTS}."
        if methods := self._unmoved_by_seeds():
            yield (
                f"model_seed changes no prediction of {joined(methods)}. A method that draws random numbers "
                "may be ignoring its seed, and would then look more stable than it is."
            )
