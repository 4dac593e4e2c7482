# micromamba create -f environment.yml, from this folder.
name: foldwise
channels: [conda-forge]
dependencies:
  - python=3.12
  - pip
  # conda-forge has no Snakemake and may lag on MLflow.
  - pip:
      - --constraint constraints.txt
      - snakemake
      - mlflow
      - --editable .
