methods:
  cws-enc: {class: foldwise.CWSENCClassifier, default_preprocessing: ordinal}
  cws-enc-printed:
    class: foldwise.CWSENCClassifier
    params: {weighting: share, votes: sign, metric: manhattan}
    default_preprocessing: ordinal
  cws-enc-calibrated:
    class: sklearn.calibration.CalibratedClassifierCV
    params: {estimator: {class: foldwise.CWSENCClassifier}, cv: 3}
    default_preprocessing: ordinal
  cws: {class: foldwise.CWSClassifier, default_preprocessing: ordinal}
  cmv: {class: foldwise.CWSClassifier, params: {combination: vote}, default_preprocessing: ordinal}
  csa: {class: foldwise.CWSClassifier, params: {combination: support}, default_preprocessing: ordinal}
  svc: {class: sklearn.svm.SVC, params: {kernel: linear}, default_preprocessing: ordinal}
  cws-plus: {class: foldwise.CWSPlusClassifier, default_preprocessing: standard}

  # One sweep, and so one cell, serves these three.
  kmeans: {class: foldwise.KMeansClassifier, default_preprocessing: standard}
  kmeans-paper: {class: foldwise.KMeansClassifier, select: dataset, default_preprocessing: standard}
  kmeans-classes: {class: foldwise.KMeansClassifier, select: classes, default_preprocessing: standard}
  sridhcr: {class: foldwise.SRIDHCRClassifier, default_preprocessing: minmax}
  annealed-kmeans: {class: foldwise.AnnealedKMeansClassifier, default_preprocessing: minmax}

  balanced-svm:
    class: sklearn.svm.LinearSVC
    params: {class_weight: balanced}
    default_preprocessing: standard
  logistic:
    class: sklearn.linear_model.LogisticRegression
    params: {class_weight: balanced, max_iter: 1000}
    default_preprocessing: standard
  balanced-forest: {class: imblearn.ensemble.BalancedRandomForestClassifier, default_preprocessing: standard}
  gradient-boosting:
    class: sklearn.ensemble.HistGradientBoostingClassifier
    params: {class_weight: balanced}
    default_preprocessing: standard
  smote-logistic:
    class: sklearn.linear_model.LogisticRegression
    params: {max_iter: 1000}
    # Three neighbours, so that a class with four training rows is enough.
    before: [{class: imblearn.over_sampling.SMOTE, params: {k_neighbors: 3}}]
    default_preprocessing: standard

collections:
  baselines: [balanced-svm, logistic, balanced-forest, gradient-boosting, smote-logistic]
