from foldwise.reports.index import OPTIONAL_FILES


# Input: the plan, and the study's cells.
rule scores:
    input:
        foldwise_run.inputs("scores", lambda: checkpoints.plan),
    output:
        report("reports/{study,[^/]+}/scores.csv", category="{study}"),
        "reports/{study,[^/]+}/scores_pooled.csv",
        "reports/{study,[^/]+}/fitted.csv",
        "reports/{study,[^/]+}/failures.csv",
        "data/records/{study,[^/]+}/scores.json",
    log:
        "logs/{study}/scores.log",
    priority: 3
    localrule: True
    run:
        foldwise_run.jobs.scores(wildcards, log)


# Input: the scores.
rule study_report:
    input:
        foldwise_run.inputs("study_report"),
    output:
        report("reports/{study,[^/]+}/index.html", category="{study}"),
        "reports/{study,[^/]+}/leaderboard.csv",
        "reports/{study,[^/]+}/ranks.csv",
        "reports/{study,[^/]+}/pairwise.csv",
        "reports/{study,[^/]+}/results.tex",
        "reports/{study,[^/]+}/macros.tex",
        "reports/{study,[^/]+}/protocol.tex",
        "reports/{study,[^/]+}/protocol.md",
        "data/records/{study,[^/]+}/reported.json",
    log:
        "logs/{study}/report.log",
    priority: 2
    localrule: True
    run:
        foldwise_run.jobs.study_report(wildcards, log)


# Which tables and figures a report has depends on its results. This rule lets others ask for one.
rule report_file:
    input:
        foldwise_run.inputs("report_file"),
    output:
        update("reports/{study,[^/]+}/{file}"),
    log:
        "logs/{study}/files/{file}.log",
    wildcard_constraints:
        file=OPTIONAL_FILES,
    localrule: True
    run:
        foldwise_run.jobs.report_file(output)


# Input: each study's report.
rule index:
    input:
        foldwise_run.inputs("index"),
    output:
        "reports/index.html",
    log:
        "logs/index.log",
    localrule: True
    run:
        foldwise_run.jobs.index()
