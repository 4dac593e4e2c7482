"""The config, the grid of cells and their fingerprints. Nothing here imports a heavy library."""
