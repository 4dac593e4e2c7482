# Predict daily bike rentals from earlier days only, with a week between training and test.
seed: 111
studies:
  time:
    problem: regression
    datasets: [bike-rentals]
    methods: [baselines]
    cv: {time: dteday, folds: 8, gap: 7}
    tune: {n_iter: 8, metric: mae, also: [default]}
    metrics: [mae, rmse]
