# update() lets a file stand until its replacement is ready.
rule download:
    input:
        foldwise_run.inputs("download"),
    output:
        update("data/downloads/{sha256,[0-9a-f]+}"),
    log:
        "logs/download/{sha256}.log",
    localrule: True
    run:
        foldwise_run.jobs.download(wildcards)


# Input: the dataset's file.
rule table:
    input:
        foldwise_run.inputs("table"),
    output:
        "data/prepared/{key,[0-9a-f]+}.parquet",
        "data/prepared/{key,[0-9a-f]+}.json",
    log:
        "logs/table/{key}.log",
    localrule: True
    run:
        foldwise_run.jobs.table(wildcards, log)


# Input: the config, and the study's tables.
rule check:
    input:
        foldwise_run.inputs("check"),
    output:
        "data/records/{study,[^/]+}/checked.json",
    log:
        "logs/{study}/check.log",
    localrule: True
    run:
        foldwise_run.jobs.check(wildcards, log)


# Input: the check, and the study's tables. Only their content can give the keys of the cells.
checkpoint plan:
    input:
        foldwise_run.inputs("plan"),
    output:
        "data/records/{study,[^/]+}/plan.json",
    log:
        "logs/{study}/plan.log",
    localrule: True
    run:
        foldwise_run.jobs.plan(wildcards, log)
