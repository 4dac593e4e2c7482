"""How large a study is, and how large it may be."""

from dataclasses import dataclass

from foldwise.words import counted

MAX_CELLS = 2_000_000
MAX_PIPELINES = 100_000


@dataclass(frozen=True)
class StudySize:
    """The factors of a study's number of cells, before `exclude`. `folds` is the sum over its datasets."""

    pipelines: int
    levels: int
    folds: int

    def excess(self) -> str | None:
        """A message that says which limit the study is past, if it is past one."""
        # A mistake may leave no pipeline or no dataset, and the other factors would still be expanded.
        cells = max(self.pipelines, 1) * self.levels * max(self.folds, 1)
        if cells > MAX_CELLS:
            factors = [counted(self.pipelines, "pipeline"), f"{counted(self.folds, 'fold')} of its datasets"]
            if self.levels > 1:
                factors.append(f"{self.levels:,} levels of `vary`")
            return f"its grid has {cells:,} cells ({' x '.join(factors)}); the limit is {MAX_CELLS:,}."
        if self.pipelines > MAX_PIPELINES:
            return (
                f"its preprocessings and methods make {self.pipelines:,} pipelines; "
                f"the limit is {MAX_PIPELINES:,}."
            )
        return None
