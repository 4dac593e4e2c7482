"""The files that a working folder keeps, and their formats."""
