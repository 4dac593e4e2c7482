"""Plain scikit-learn estimators. They know nothing of the workflow."""
