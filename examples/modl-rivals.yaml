# The second paper's future work: its two rivals on top of MODL, and its two encodings joined.
seed: 111
studies:
  modl-rivals:
    datasets: [uci-8]
    preprocessings: [minmax, modl-bin, modl-ci, modl-combined]
    methods: [kmeans, sridhcr, annealed-kmeans]
    cv: {folds: 5, repeats: 2}
    metrics: [accuracy]
