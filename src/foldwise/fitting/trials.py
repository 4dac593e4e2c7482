"""Fits that are stored apart from any search, so that no budget, metric or crash wastes one."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from foldwise.files import digest
from foldwise.fitting.candidates import Values
from foldwise.fitting.failures import failure_of, is_own_fault
from foldwise.fitting.local_code import observed, observer
from foldwise.fitting.trainer import Part, Trainer
from foldwise.store.fits import Fit, read_stored, write_fits
from foldwise.store.inputs import Present


@dataclass(frozen=True)
class TrialStore:
    """Fits candidates, each once.

    Without a `folder`, nothing is stored. With `afresh`, nothing is looked up. With `catching`, an
    estimator's error is a result.
    """

    trainer: Trainer
    folder: str | None
    afresh: bool = False
    catching: bool = True
    _known: dict[str, list[Fit]] = field(default_factory=dict)

    @cached_property
    def _present(self) -> Present:
        return Present(self.trainer.pipeline.programs)

    def _fit(self, values: Values, parts: list[Part], path: str) -> list[Fit]:
        with observed(self.trainer.pipeline.inputs) as inputs:
            try:
                fits = [self.trainer.fit(values, part) for part in parts]
            except Exception as error:
                is_result = self.catching and is_own_fault(error) and not isinstance(error, MemoryError)
                if not is_result:
                    raise
                fits = [Fit(failure=failure_of(error))]
        if len(parts) > 1:  # those of inner folds are never shown
            fits = [replace(fit, parameters={}) for fit in fits]
        if self.folder:
            write_fits(path, fits, inputs)
        return fits

    def _look_up(self, path: str) -> list[Fit] | None:
        if self.afresh or not self.folder:
            return None
        stored = read_stored(path)
        if stored is None or self._present.changed(stored.stamp.inputs):
            return None
        observer().also(stored.stamp.inputs)
        return stored.fits

    def fits(self, values: Values, parts: list[Part]) -> list[Fit]:
        """The candidate's fit on each part, or a single failure."""
        part_keys = [part.key for part in parts]
        path = f"{self.folder}/{digest([part_keys, values])}.cell"
        if path not in self._known:
            stored = self._look_up(path)
            self._known[path] = self._fit(values, parts, path) if stored is None else stored
        return self._known[path]
