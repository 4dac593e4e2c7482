# An older scikit-learn than foldwise can run with, for examples/rivals.yaml.
channels: [conda-forge]
dependencies: [python=3.10, scikit-learn=1.2.2, numpy=1.26]
