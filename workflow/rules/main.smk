from snakemake.utils import min_version

from foldwise.runtime.run import run_of

min_version("9.27")

foldwise_run = run_of(workflow, config)


include: "common.smk"
include: "data.smk"
include: "cells.smk"
include: "results.smk"
include: "tracking.smk"
