seed: 111
datasets:
  blobs:
    generator: sklearn.datasets.make_blobs
    params: {n_samples: 300, centers: 4}
    grid: {cluster_std: [1, 2, 4]}
studies:
  # Which clusterer finds the classes, on all rows?
  clustering:
    problem: clustering
    datasets: [uci-8, multiclass-10, blobs]
    methods: [baselines, ward, hdbscan]
    metrics: [ari, ami, matched_accuracy, silhouette]
  # The second paper's question with ordinary clusterers: does MODL help on held-out rows?
  clustering-after-modl:
    problem: clustering
    datasets: [uci-8, multiclass-10]
    preprocessings: [standard, modl-ci]
    methods: [kmeans, gaussian-mixture]
    cv: {folds: 5}
    metrics: [ari, matched_accuracy]
