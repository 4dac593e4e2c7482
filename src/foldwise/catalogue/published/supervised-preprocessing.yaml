source: O. Alaoui Ismaili, V. Lemaire and A. Cornuéjols, "Supervised pre-processings are useful for supervised clustering"
claims:
  - text: Supervised preprocessing gives k-means a better accuracy than unsupervised preprocessing.
    metric: accuracy
    contrast: supervised against unsupervised
tables:
  - title: Table 3
    rows:
      - {dataset: heart, preprocessing: rank, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.422, accuracy: 0.815}, sd: {accuracy: 0.071}}
      - {dataset: heart, preprocessing: standard, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.365, accuracy: 0.796}, sd: {accuracy: 0.074}}
      - {dataset: heart, preprocessing: minmax, method: kmeans-paper, values: {n_clusters: 3, train_ari: 0.241, accuracy: 0.754}, sd: {accuracy: 0.077}}
      - {dataset: heart, preprocessing: modl-bin, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.452, accuracy: 0.813}, sd: {accuracy: 0.069}}
      - {dataset: heart, preprocessing: modl-ci, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.451, accuracy: 0.807}, sd: {accuracy: 0.079}}
      - {dataset: contraceptive, preprocessing: rank, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.069, accuracy: 0.627}, sd: {accuracy: 0.025}}
      - {dataset: contraceptive, preprocessing: standard, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.052, accuracy: 0.604}, sd: {accuracy: 0.025}}
      - {dataset: contraceptive, preprocessing: minmax, method: kmeans-paper, values: {n_clusters: 3, train_ari: 0.067, accuracy: 0.616}, sd: {accuracy: 0.030}}
      - {dataset: contraceptive, preprocessing: modl-bin, method: kmeans-paper, values: {n_clusters: 3, train_ari: 0.093, accuracy: 0.630}, sd: {accuracy: 0.027}}
      - {dataset: contraceptive, preprocessing: modl-ci, method: kmeans-paper, values: {n_clusters: 3, train_ari: 0.075, accuracy: 0.621}, sd: {accuracy: 0.026}}
      - {dataset: pima, preprocessing: rank, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.132, accuracy: 0.671}, sd: {accuracy: 0.038}}
      - {dataset: pima, preprocessing: standard, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.177, accuracy: 0.705}, sd: {accuracy: 0.034}}
      - {dataset: pima, preprocessing: minmax, method: kmeans-paper, values: {n_clusters: 5, train_ari: 0.135, accuracy: 0.673}, sd: {accuracy: 0.041}}
      - {dataset: pima, preprocessing: modl-bin, method: kmeans-paper, values: {n_clusters: 3, train_ari: 0.148, accuracy: 0.694}, sd: {accuracy: 0.039}}
      - {dataset: pima, preprocessing: modl-ci, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.244, accuracy: 0.736}, sd: {accuracy: 0.034}}
      - {dataset: iris, preprocessing: rank, method: kmeans-paper, values: {n_clusters: 3, train_ari: 0.675, accuracy: 0.851}, sd: {accuracy: 0.087}}
      - {dataset: iris, preprocessing: standard, method: kmeans-paper, values: {n_clusters: 3, train_ari: 0.641, accuracy: 0.833}, sd: {accuracy: 0.099}}
      - {dataset: iris, preprocessing: minmax, method: kmeans-paper, values: {n_clusters: 3, train_ari: 0.726, accuracy: 0.879}, sd: {accuracy: 0.080}}
      - {dataset: iris, preprocessing: modl-bin, method: kmeans-paper, values: {n_clusters: 3, train_ari: 0.872, accuracy: 0.929}, sd: {accuracy: 0.069}}
      - {dataset: iris, preprocessing: modl-ci, method: kmeans-paper, values: {n_clusters: 3, train_ari: 0.836, accuracy: 0.899}, sd: {accuracy: 0.092}}
      - {dataset: vehicle, preprocessing: rank, method: kmeans-paper, values: {n_clusters: 7, train_ari: 0.196, accuracy: 0.546}, sd: {accuracy: 0.036}}
      - {dataset: vehicle, preprocessing: standard, method: kmeans-paper, values: {n_clusters: 8, train_ari: 0.157, accuracy: 0.507}, sd: {accuracy: 0.049}}
      - {dataset: vehicle, preprocessing: minmax, method: kmeans-paper, values: {n_clusters: 8, train_ari: 0.159, accuracy: 0.510}, sd: {accuracy: 0.044}}
      - {dataset: vehicle, preprocessing: modl-bin, method: kmeans-paper, values: {n_clusters: 5, train_ari: 0.256, accuracy: 0.558}, sd: {accuracy: 0.039}}
      - {dataset: vehicle, preprocessing: modl-ci, method: kmeans-paper, values: {n_clusters: 5, train_ari: 0.283, accuracy: 0.589}, sd: {accuracy: 0.033}}
      - {dataset: breast, preprocessing: rank, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.898, accuracy: 0.973}, sd: {accuracy: 0.012}}
      - {dataset: breast, preprocessing: standard, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.850, accuracy: 0.959}, sd: {accuracy: 0.016}}
      - {dataset: breast, preprocessing: minmax, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.854, accuracy: 0.962}, sd: {accuracy: 0.015}}
      - {dataset: breast, preprocessing: modl-bin, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.904, accuracy: 0.974}, sd: {accuracy: 0.011}}
      - {dataset: breast, preprocessing: modl-ci, method: kmeans-paper, values: {n_clusters: 2, train_ari: 0.870, accuracy: 0.961}, sd: {accuracy: 0.036}}
  - title: Table 4, K chosen
    note: The paper quotes the figures for sridhcr from Eick et al., who used other folds. Its text gives Glass K = 7 and 6.
    rows:
      - {dataset: glass, preprocessing: minmax, method: sridhcr, values: {n_clusters: 34, accuracy: 0.636}}
      - {dataset: glass, preprocessing: modl-bin, method: kmeans-paper, values: {n_clusters: 6, accuracy: 0.664}, sd: {accuracy: 0.070}}
      - {dataset: glass, preprocessing: modl-ci, method: kmeans-paper, values: {n_clusters: 5, accuracy: 0.627}, sd: {accuracy: 0.080}}
      - {dataset: heart, preprocessing: minmax, method: sridhcr, values: {n_clusters: 2, accuracy: 0.745}}
      - {dataset: heart, preprocessing: modl-bin, method: kmeans-paper, values: {n_clusters: 2, accuracy: 0.813}, sd: {accuracy: 0.069}}
      - {dataset: heart, preprocessing: modl-ci, method: kmeans-paper, values: {n_clusters: 2, accuracy: 0.808}, sd: {accuracy: 0.079}}
      - {dataset: iris, preprocessing: minmax, method: sridhcr, values: {n_clusters: 3, accuracy: 0.973}}
      - {dataset: iris, preprocessing: modl-bin, method: kmeans-paper, values: {n_clusters: 3, accuracy: 0.929}, sd: {accuracy: 0.068}}
      - {dataset: iris, preprocessing: modl-ci, method: kmeans-paper, values: {n_clusters: 3, accuracy: 0.898}, sd: {accuracy: 0.091}}
  - title: Table 4, K given
    note: The paper quotes the figures for annealed-kmeans from Al-Harbi and Rayward-Smith, who used other folds.
    rows:
      - {dataset: auto, preprocessing: minmax, method: annealed-kmeans, values: {n_clusters: 2, accuracy: 0.925}}
      - {dataset: auto, preprocessing: modl-bin, method: kmeans-classes, values: {n_clusters: 2, accuracy: 0.830}, sd: {accuracy: 0.051}}
      - {dataset: auto, preprocessing: modl-ci, method: kmeans-classes, values: {n_clusters: 2, accuracy: 0.809}, sd: {accuracy: 0.102}}
      - {dataset: breast, preprocessing: minmax, method: annealed-kmeans, values: {n_clusters: 2, accuracy: 0.976}}
      - {dataset: breast, preprocessing: modl-bin, method: kmeans-classes, values: {n_clusters: 2, accuracy: 0.974}, sd: {accuracy: 0.012}}
      - {dataset: breast, preprocessing: modl-ci, method: kmeans-classes, values: {n_clusters: 2, accuracy: 0.961}, sd: {accuracy: 0.035}}
      - {dataset: pima, preprocessing: minmax, method: annealed-kmeans, values: {n_clusters: 2, accuracy: 0.746}}
      - {dataset: pima, preprocessing: modl-bin, method: kmeans-classes, values: {n_clusters: 2, accuracy: 0.672}, sd: {accuracy: 0.041}}
      - {dataset: pima, preprocessing: modl-ci, method: kmeans-classes, values: {n_clusters: 2, accuracy: 0.735}, sd: {accuracy: 0.033}}
