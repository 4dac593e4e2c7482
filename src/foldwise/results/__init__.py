"""The cell store, and the way from stored predictions to scores."""
