"""One typed function for each rule. All of them run outside Snakemake too."""
