# Run it with `foldwise run` or `snakemake --cores 8`. `foldwise plan` says what would be fitted.
# A config runs the code that it names, as a Snakefile does: use only configs that you trust.
seed: 0

# Your own files. Catalogue names (iris, glass2, keel-58, uci-8, ...) need no entry.
# `foldwise inspect data/churn.csv` shows how a file is read.
datasets:
  churn:
    path: data/churn.csv   # made-up data; or url: and sha256:, or openml: 37
    target: left
    positive: "yes"        # default: the rarer of two classes
    drop: [customer]

# Built in: none, ordinal, minmax, standard, rank, modl-bin, modl-ci, modl-combined.
preprocessings:
  smote: [standard, {class: imblearn.over_sampling.SMOTE}]

# Built in: cws-plus, cws-enc, svc, kmeans, logistic, ... and `baselines` for five strong ones.
methods:
  mine:
    class: my_model.ShrunkenCentroids   # my_model.py in this folder
    params: {shrinkage: 0.1}
  forest:
    class: sklearn.ensemble.RandomForestClassifier
    params: {n_estimators: 30}
    tune:                               # a search inside each training fold
      space: {max_depth: [3, null]}
      metric: balanced_accuracy
      cv: {folds: 3}

studies:
  churn:
    datasets: [churn]
    preprocessings: [standard, smote]
    methods: [mine, forest, logistic]
    cv: {folds: 5, repeats: 2}          # or groups: COLUMN, holdout: 0.25, predefined: COLUMN
    metrics: [balanced_accuracy, f1, roc_auc]
    compare: {control: mine}
