from snakemake.utils import min_version

from foldwise.datasets.spec import AUDIT_VERSION
from foldwise.files import CELLS, DOWNLOADS, JOBS, PREPARED
from foldwise.workflow.run import Run
from foldwise.workflow.schedule import job_file

min_version("9.27")

foldwise_run = Run(workflow)


wildcard_constraints:
    index=r"\d+",


onstart:
    foldwise_run.start()


include: "data.smk"
include: "cells.smk"
include: "results.smk"
