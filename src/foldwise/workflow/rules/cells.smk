rule cell:
    input:
        lambda wildcards: foldwise_run.schedule.cell_inputs(foldwise_run.task(wildcards).path),
    output:
        f"{CELLS}/{{cell}}.cell",
    priority: lambda wildcards: -foldwise_run.task(wildcards).study_index
    localrule: True
    threads: lambda wildcards: foldwise_run.task(wildcards).limits.threads
    run:
        foldwise_run.run_cell(wildcards)


# Only the receipt is declared: Snakemake deletes the outputs of a job that fails or is cancelled.
rule batch:
    input:
        lambda wildcards: job_file(wildcards.run, "checked"),
    output:
        f"{JOBS}/{{run}}/{{index}}.batch",
    priority: lambda wildcards: -foldwise_run.batch(wildcards).study_index
    threads: lambda wildcards: foldwise_run.batch(wildcards).limits.threads
    resources:
        mem_mb=lambda wildcards: foldwise_run.batch(wildcards).memory_mb,
        runtime=lambda wildcards: foldwise_run.batch(wildcards).runtime,
    run:
        foldwise_run.run_batch(wildcards, output[0])
