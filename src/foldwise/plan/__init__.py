"""From a config to cells and their keys. Nothing here imports a heavy library."""
