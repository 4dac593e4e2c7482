"""Models that were saved with cell format 1 name their first step by this path."""
