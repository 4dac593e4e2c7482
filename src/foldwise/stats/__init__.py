"""Pure functions: scores in, test results out."""
