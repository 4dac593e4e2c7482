# The rules come from the installed package, so an upgrade reaches this folder. They read config.yaml, or
# the file of a `configfile:` line or of --configfile. Your own rules go below `rule all`, and may take any
# file in reports/ as input.
from foldwise.workflow import RULES


include: RULES / "main.smk"


rule all:
    input:
        foldwise_run.targets,
    log:
        "logs/all.log",
    localrule: True
    run:
        foldwise_run.finish()
