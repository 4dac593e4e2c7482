# The search behind the defaults of cws-plus, on the ecoli and yeast families alone.
seed: 111
methods:
  candidate:
    class: foldwise.CWSPlusClassifier
    default_preprocessing: standard
    grid: {max_clusters: [1, 4, 8], max_features: [0.5, 0.75], selectivity: [0, 5]}
  balanced-cws-enc: {class: foldwise.CWSENCClassifier, params: {class_weight: balanced}}
  cws-plus-cut: {class: foldwise.CWSPlusClassifier, threshold: {metric: balanced_accuracy}}
studies:
  cws-plus-search:
    datasets: &design
      [ecoli-0-1-3-7_vs_2-6, ecoli-0-1-4-6_vs_5, ecoli-0-1-4-7_vs_2-3-5-6, ecoli-0-1-4-7_vs_5-6,
       ecoli-0-1_vs_2-3-5, ecoli-0-1_vs_5, ecoli-0-2-3-4_vs_5, ecoli-0-2-6-7_vs_3-5, ecoli-0-3-4-6_vs_5,
       ecoli-0-3-4-7_vs_5-6, ecoli-0-3-4_vs_5, ecoli-0-4-6_vs_5, ecoli-0-6-7_vs_3-5, ecoli-0-6-7_vs_5,
       ecoli2, ecoli3, ecoli4, yeast-0-2-5-6_vs_3-7-8-9, yeast-0-2-5-7-9_vs_3-6-8, yeast-0-3-5-9_vs_7-8,
       yeast-0-5-6-7-9_vs_4, yeast-1-2-8-9_vs_7, yeast-1-4-5-8_vs_7, yeast-1_vs_7, yeast-2_vs_4,
       yeast-2_vs_8, yeast3, yeast4, yeast5, yeast6]
    preprocessings: [standard, rank, modl-ci]
    methods: [candidate, cws-plus, balanced-cws-enc, balanced-forest]
    exclude: [{method: [candidate, balanced-forest], preprocessing: [rank, modl-ci]}]
    metrics: [balanced_accuracy, roc_auc, fit_time]
    compare: {control: {method: balanced-forest}}
  cws-plus-threshold:
    datasets: *design
    preprocessings: [standard]
    methods: [cws-plus, cws-plus-cut]
    cv: {folds: 5, repeats: 2}
    metrics: [balanced_accuracy]
