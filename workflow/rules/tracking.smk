# Input: the scores. The output records which MLflow runs show them.
rule track:
    input:
        foldwise_run.inputs("track"),
    output:
        "data/records/{study,[^/]+}/runs.json",
    log:
        "logs/{study}/track.log",
    priority: 1
    localrule: True
    run:
        foldwise_run.jobs.track(wildcards, log, "sync_runs")


# Input: the report, and those runs.
rule track_report:
    input:
        foldwise_run.inputs("track_report"),
    output:
        "data/records/{study,[^/]+}/report_run.json",
    log:
        "logs/{study}/track_report.log",
    priority: 1
    localrule: True
    run:
        foldwise_run.jobs.track(wildcards, log, "sync_report")
