"""Fit cells in warm worker processes, after checking the whole design."""
