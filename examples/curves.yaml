seed: 111
studies:
  # Eight datasets, each of another family.
  imbalance: &imbalanced
    datasets: [abalone9-18, ecoli2, glass6, led7digit-0-2-4-5-6-7-8-9_vs_1, new-thyroid1, vowel0, yeast3, dermatology-6]
    preprocessings: [standard]
    methods: [cws-enc, balanced-svm, logistic, balanced-forest, gradient-boosting]
    metrics: [balanced_accuracy, roc_auc]
    vary: {imbalance_ratio: [1, 2, 5, 10, 20, 40, null]}
  size:
    <<: *imbalanced
    vary: {train_size: [0.15, 0.25, 0.5, 1.0], model_seed: [111, 112]}
  # Does the advantage that MODL gives k-means survive wrong labels?
  noise:
    datasets: [uci-8]
    preprocessings: [modl-ci, modl-bin, standard]
    methods: [kmeans]
    cv: {folds: 5, repeats: 2}
    metrics: [accuracy]
    vary: {label_noise: [0, 0.1, 0.2, 0.3, 0.4]}
