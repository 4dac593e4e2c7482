source: J. Klikowski and R. Burduk, "Clustering and Weighted Scoring Algorithm Based on Estimating the Number of Clusters"
ranks:
  title: Table 2
  best: highest
  test: wilcoxon-ranks
  correction: none
  alpha: 0.05
  metrics:
    balanced_accuracy:
      - {method: cws-enc, rank: 3.724, beats: [svc, cmv, csa]}
      - {method: cws, rank: 3.379, beats: [cmv, csa]}
      - {method: svc, rank: 2.974, beats: [cmv]}
      - {method: cmv, rank: 2.241}
      - {method: csa, rank: 2.681}
    f1:
      - {method: cws-enc, rank: 3.603, beats: [svc, cmv, csa]}
      - {method: cws, rank: 3.319, beats: [cmv, csa]}
      - {method: svc, rank: 3.034, beats: [cmv]}
      - {method: cmv, rank: 2.336}
      - {method: csa, rank: 2.707}
    g_mean:
      - {method: cws-enc, rank: 3.655, beats: [svc, cmv, csa]}
      - {method: cws, rank: 3.336, beats: [svc, cmv]}
      - {method: svc, rank: 2.810}
      - {method: cmv, rank: 2.397}
      - {method: csa, rank: 2.802}
    recall:
      - {method: cws-enc, rank: 3.586, beats: [svc, cmv, csa]}
      - {method: cws, rank: 3.457, beats: [svc, cmv, csa]}
      - {method: svc, rank: 2.586}
      - {method: cmv, rank: 2.595}
      - {method: csa, rank: 2.776}
    precision:
      - {method: cws-enc, rank: 3.267, beats: [cmv]}
      - {method: cws, rank: 3.138, beats: [cmv]}
      - {method: svc, rank: 3.198, beats: [cmv]}
      - {method: cmv, rank: 2.578}
      - {method: csa, rank: 2.819}
    specificity:
      - {method: cws-enc, rank: 2.716}
      - {method: cws, rank: 2.681}
      - {method: svc, rank: 3.776, beats: [cws-enc, cws, cmv, csa]}
      - {method: cmv, rank: 2.672}
      - {method: csa, rank: 3.155, beats: [cmv]}
tables:
  - title: Means of the authors' fold scores (w4k2/cws-enc)
    rows:
      - {method: cws-enc, values: {balanced_accuracy: 0.734, recall: 0.535}}
      - {method: cws, values: {balanced_accuracy: 0.727, recall: 0.506}}
      - {method: svc, values: {balanced_accuracy: 0.696, recall: 0.421}}
      - {method: cmv, values: {balanced_accuracy: 0.658, recall: 0.420}}
      - {method: csa, values: {balanced_accuracy: 0.692, recall: 0.467}}
