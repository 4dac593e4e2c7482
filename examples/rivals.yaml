# A rival in its own environment, and one in R. It needs micromamba, mamba or conda, and R with rpart.
seed: 111
methods:
  old-boosting: {class: sklearn.ensemble.AdaBoostClassifier, environment: workflow/envs/rival.yaml}
  rpart:
    command: Rscript examples/rivals/rpart.R {train} {test} {predictions} {cp}
    params: {cp: 0.01}
    versions: Rscript -e "cat(R.version.string, 'and rpart', format(packageVersion('rpart')))"
studies:
  rivals:
    datasets: [ecoli4, glass2, new-thyroid1]
    preprocessings: [standard]
    methods: [old-boosting, rpart, logistic]
    metrics: [balanced_accuracy, roc_auc]
