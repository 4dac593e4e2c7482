"""Find an estimator that would take the table for a matrix of distances or of kernel values.

A fold cuts only the rows of a table, and steps and metrics take its columns for features.
"""

from collections.abc import Iterator

from foldwise.plan.model import Step

_PARAMETERS = {"kernel", "metric", "affinity", "dissimilarity"}
_KNOWN_LIBRARIES = ("sklearn.", "imblearn.", "foldwise.")
_MAKERS = ("KNeighborsTransformer", "RadiusNeighborsTransformer", "FunctionTransformer")


def estimators_in(value: object) -> Iterator[Step]:
    """The steps and those inside them, each before its parts."""
    if isinstance(value, dict):
        if isinstance(value.get("class"), str):
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from estimators_in(item)


def _settings(value: object, name: str = "") -> Iterator[str]:
    """Each setting that asks for a matrix, also in a search's own grid, but not in an inner estimator."""
    if isinstance(value, str):
        if name.rpartition("__")[2] in _PARAMETERS and value.startswith("precomputed"):
            yield f"{name}: {value}"
    elif isinstance(value, list):
        for item in value:
            yield from _settings(item, name)
    elif isinstance(value, dict) and "class" not in value:
        for key, item in value.items():
            yield from _settings(item, key)


def _may_make_matrix(estimator: Step) -> bool:
    return estimator["class"].endswith(_MAKERS) or not estimator["class"].startswith(_KNOWN_LIBRARIES)


def precomputed_mistakes(steps: list[Step], is_table_whole: bool) -> Iterator[str]:
    """`is_table_whole` if no fold cuts the table and no metric reads it. Then a first step may take it."""
    estimators = list(estimators_in(steps))
    # An estimator's parameter may be meant for one of its parts, after another has made the matrix.
    has_maker = any(map(_may_make_matrix, estimators[1:]))
    for position, estimator in enumerate(estimators):
        for setting in _settings(estimator.get("params", {})):
            if has_maker and "__" in setting:
                continue
            gets_whole_table = position == 0 and is_table_whole
            if not gets_whole_table:
                yield (
                    f"{estimator['class']} has `{setting}`, but precomputed input is not supported: folds, "
                    "steps and metrics take a table's columns for features. Give the features, and name the "
                    "kernel or the distance."
                )
            return
        if _may_make_matrix(estimator):
            return
