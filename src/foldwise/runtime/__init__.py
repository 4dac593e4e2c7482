"""Workers, limits, batches and the lock. Only `engine` touches the objects of Snakemake."""
