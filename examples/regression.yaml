# Five regressors on 25 tables.
seed: 111
studies:
  regression:
    problem: regression
    datasets: [regression-25]
    methods: [baselines]
    metrics: [rmse, mae, r2]
    subsets: {small: {rows: {max: 999}}, large: {rows: {min: 1000}}}
