"""Folders of cell format 1: where it kept things, and how they are taken over."""
