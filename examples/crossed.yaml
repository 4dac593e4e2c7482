# Which method, and which preprocessing? Both papers against strong baselines on imbalanced data.
seed: 111
studies:
  crossed:
    datasets: [keel-58]
    preprocessings: [standard, minmax, rank, modl-bin, modl-ci]
    methods: [cws-plus, cws-enc, cws, cmv, csa, svc, cws-enc-printed, baselines]
    metrics: [balanced_accuracy, roc_auc]
