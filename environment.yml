# micromamba create -f environment.yml, from this folder.
name: foldwise
channels: [conda-forge]
dependencies:
  - python=3.14
  - matplotlib-base>=3.10
  - numba>=0.65
  - numpy>=2.4.5
  - optuna>=4.5
  - pandas>=2.3.3
  - pyarrow>=21
  - scikit-learn>=1.8,<1.10
  - scipy>=1.16
  - seaborn>=0.13
  - pip
  # conda-forge has no Snakemake and may lag on MLflow. pip adds them, and leaves the libraries above alone.
  - pip:
      - snakemake
      - mlflow
      - --editable .
