rule study_report:
    input:
        lambda wildcards: foldwise_run.schedule.report_inputs(int(wildcards.index)),
    output:
        f"{JOBS}/{{run}}/{{index}}.reported",
    priority: 2
    localrule: True
    run:
        foldwise_run.report(int(wildcards.index), output[0])


rule track:
    input:
        lambda wildcards: foldwise_run.schedule.track_inputs(int(wildcards.index)),
    output:
        f"{JOBS}/{{run}}/{{index}}.tracked",
    priority: 1
    localrule: True
    run:
        foldwise_run.track(int(wildcards.index), output[0])
