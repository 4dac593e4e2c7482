rule download:
    output:
        f"{DOWNLOADS}/{{sha256}}",
    localrule: True
    run:
        foldwise_run.download(wildcards.sha256)


rule prepare:
    input:
        lambda wildcards: foldwise_run.schedule.prepare_inputs(wildcards.key),
    output:
        f"{PREPARED}/{{key}}.audit{AUDIT_VERSION}.json",
    localrule: True
    run:
        foldwise_run.prepare(wildcards.key)


rule check:
    input:
        lambda wildcards: foldwise_run.schedule.check_inputs(),
    output:
        f"{JOBS}/{{run}}/checked",
    localrule: True
    run:
        foldwise_run.check(output[0])
