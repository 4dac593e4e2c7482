# What the config may ask of each problem. `methods` and `collections` here win over those of methods.yaml.
# target: how it is read. optional_target and optional_cv: whether a study can do without them.
classification:
  target: labels
  default_metrics: [balanced_accuracy, accuracy, f1]
  metrics: [accuracy, balanced_accuracy, f1, g_mean, precision, recall, specificity, mcc, kappa, roc_auc,
            average_precision, log_loss, brier]
  needs: [labels, scores, probabilities]
  offers: [threshold, ensemble, time, weights, select, early_stopping, pooled,
           train_size, model_seed, label_noise, imbalance_ratio]

regression:
  target: numbers
  default_metrics: [rmse, mae, r2]
  metrics: [rmse, mse, mae, median_ae, r2, mape, smape]
  needs: [labels]
  own_metrics_have_units: true
  offers: [ensemble, time, weights, early_stopping, pooled, train_size, model_seed]
  methods:
    mean: {class: sklearn.dummy.DummyRegressor}
    ridge:
      class: sklearn.linear_model.Ridge
      space: {alpha: {log: [0.001, 1000]}}
      default_preprocessing: standard
    neighbours:
      class: sklearn.neighbors.KNeighborsRegressor
      space: {n_neighbors: {int: [1, 30], log: true}, weights: [uniform, distance]}
      default_preprocessing: standard
    forest:
      class: sklearn.ensemble.RandomForestRegressor
      space: {max_features: {uniform: [0.2, 1]}, min_samples_leaf: {int: [1, 16], log: true}}
      default_preprocessing: standard
    gradient-boosting:
      class: sklearn.ensemble.HistGradientBoostingRegressor
      space:
        learning_rate: {log: [0.02, 0.5]}
        max_leaf_nodes: {int: [4, 64], log: true}
        min_samples_leaf: {int: [2, 40], log: true}
      default_preprocessing: standard
  collections:
    baselines: [mean, ridge, neighbours, forest, gradient-boosting]

clustering:
  target: labels
  optional_target: true
  optional_cv: true
  default_metrics: [silhouette]
  metrics: [ari, ami, matched_accuracy, silhouette, davies_bouldin]
  needs: [labels, features]
  offers: [train_size, model_seed, label_noise, imbalance_ratio]
  methods:
    kmeans:
      class: sklearn.cluster.KMeans
      params: {n_clusters: classes, n_init: 10}
      space: {n_clusters: {int: [2, 12]}}
      default_preprocessing: standard
    gaussian-mixture:
      class: sklearn.mixture.GaussianMixture
      params: {n_components: classes}
      space: {n_components: {int: [2, 12]}, covariance_type: [full, tied, diag]}
      default_preprocessing: standard
    birch:
      class: sklearn.cluster.Birch
      params: {n_clusters: classes}
      space: {n_clusters: {int: [2, 12]}, threshold: {log: [0.1, 1]}}
      default_preprocessing: standard
    bisecting-kmeans:
      class: sklearn.cluster.BisectingKMeans
      params: {n_clusters: classes, n_init: 3}
      space: {n_clusters: {int: [2, 12]}}
      default_preprocessing: standard
    # These two cannot assign new rows, so they are for studies without folds.
    ward:
      class: sklearn.cluster.AgglomerativeClustering
      params: {n_clusters: classes}
      space: {n_clusters: {int: [2, 12]}}
      default_preprocessing: standard
    hdbscan:
      class: sklearn.cluster.HDBSCAN
      params: {copy: true}
      space: {min_cluster_size: {int: [3, 50], log: true}}
      default_preprocessing: standard
  collections:
    baselines: [kmeans, gaussian-mixture, birch, bisecting-kmeans]
