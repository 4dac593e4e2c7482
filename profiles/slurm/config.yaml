# snakemake --profile profiles/slurm
# Cells go out in batches. Set batch_size, memory_mb, runtime and threads in config.yaml.
executor: slurm
jobs: 100
local-cores: 2
keep-going: true
retries: 2  # after a lost node, and with twice the memory
latency-wait: 60
# default-resources:
#   slurm_partition: short
#   slurm_account: my-project
