"""The private names of scikit-learn that we use. pyproject.toml bounds its version, and a test tries each."""

from sklearn.utils._param_validation import HasMethods, Interval, StrOptions
from sklearn.utils.validation import _check_feature_names_in as feature_names_in

__all__ = ["HasMethods", "Interval", "StrOptions", "feature_names_in", "validate_parameters"]


def validate_parameters(estimator: object) -> None:
    """Check an estimator's parameters now, and not at its first fit."""
    if hasattr(estimator, "_parameter_constraints") and not isinstance(estimator, type):
        estimator._validate_params()  # type: ignore[attr-defined]
