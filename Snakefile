# The rules come from the installed package, so an upgrade reaches this folder.
# They read config.yaml, or the file given with --configfile.
from foldwise.workflow import RULES


include: RULES / "main.smk"


rule all:
    input:
        foldwise_run.targets,
    localrule: True
    run:
        foldwise_run.finish()
