# A first run, in under a minute: foldwise run --config examples/quick.yaml
seed: 111
studies:
  quick:
    datasets: [ecoli4, glass2, new-thyroid1, yeast-2_vs_4, cleveland-0_vs_4, abalone9-18, led7digit-0-2-4-5-6-7-8-9_vs_1]
    methods: [cws-enc, svc, logistic]
    metrics: [balanced_accuracy, f1, roc_auc]
