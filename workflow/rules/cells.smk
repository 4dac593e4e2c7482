# Input: its table and its plan.
rule cell:
    input:
        foldwise_run.inputs("cell"),
    output:
        update("data/cells/{cell}.cell"),
    log:
        "logs/cells/{cell}.log",
    priority: foldwise_run.priority
    localrule: True
    threads: foldwise_run.threads
    run:
        foldwise_run.jobs.cell(foldwise_run.cell(wildcards))


# Only a receipt is declared: Snakemake deletes the outputs of a job that fails or is cancelled.
rule batch:
    input:
        "data/jobs/{batch}.json",
    output:
        "data/jobs/{batch,[0-9a-f-]+}.done",
    log:
        "logs/batch/{batch}.log",
    priority: foldwise_run.priority
    threads: lambda wildcards: foldwise_run.batch(wildcards).limits.threads
    resources:
        mem_mb=lambda wildcards, attempt: foldwise_run.batch(wildcards).memory_mb(attempt),
        runtime=lambda wildcards: foldwise_run.batch(wildcards).runtime,
        attempt=lambda wildcards, attempt: attempt,
    run:
        foldwise_run.run_batch(wildcards, output, resources.attempt)
