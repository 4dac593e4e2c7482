# update() lets the file stand until its replacement is ready.
rule download:
    input:
        declared=declared_download,
    output:
        file=update("data/downloads/{sha256,[0-9a-f]+}"),
    log:
        "logs/download/{sha256}.log",
    localrule: True
    run:
        foldwise_run.jobs.download(foldwise_run.download(wildcards.sha256))


# The key is a digest of the file's content and of how it is read.
rule table:
    input:
        source=source_files,
    output:
        table="data/prepared/{key,[0-9a-f]+}.parquet",
        audit="data/prepared/{key,[0-9a-f]+}.json",
    log:
        "logs/table/{key}.log",
    localrule: True
    run:
        foldwise_run.jobs.table(foldwise_run.dataset(wildcards.key), log[0])


rule check:
    input:
        request="data/records/{study}/request.json",
        tables=tables_of_study,
    output:
        checked="data/records/{study,[^/]+}/checked.json",
    log:
        "logs/{study}/check.log",
    localrule: True
    run:
        foldwise_run.jobs.check(foldwise_run.study(wildcards.study), input.request, output.checked, log[0])


# A checkpoint, since only the content of the tables can give the keys of the cells.
checkpoint plan:
    input:
        request="data/records/{study}/request.json",
        checked="data/records/{study}/checked.json",
        tables=tables_of_study,
    output:
        plan="data/records/{study,[^/]+}/plan.json",
        schedule="data/records/{study,[^/]+}/schedule.json",
    log:
        "logs/{study}/plan.log",
    localrule: True
    run:
        foldwise_run.jobs.plan(
            foldwise_run.study(wildcards.study), input.request, output.plan, output.schedule, log[0]
        )
