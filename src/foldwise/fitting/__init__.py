"""Fit one pipeline on some rows: its steps, its search, and rivals that run elsewhere."""
