"""The same as the commands, for Python. docs/python.md shows it."""
