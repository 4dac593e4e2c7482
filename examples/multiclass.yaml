# The question of crossed.yaml, on datasets with three classes or more.
seed: 111
studies:
  multiclass:
    datasets: [multiclass-10]
    preprocessings: [standard, minmax, rank, modl-bin, modl-ci]
    methods: [cws-plus, cws-enc, cws, cmv, csa, svc, cws-enc-printed, baselines]
    metrics: [balanced_accuracy, roc_auc]
