"""Blocks as a page, as LaTeX, and as the files beside them."""
