# Every method under one budget, on the families that played no part in the design of cws-plus.
seed: 111
studies:
  tuned:
    datasets:
      [abalone-21_vs_8, abalone-3_vs_11, abalone9-18, cleveland-0_vs_4, dermatology-6,
       glass-0-1-4-6_vs_2, glass-0-1-5_vs_2, glass-0-1-6_vs_2, glass-0-1-6_vs_5, glass-0-4_vs_5,
       glass-0-6_vs_5, glass2, glass4, glass5, glass6, led7digit-0-2-4-5-6-7-8-9_vs_1,
       lymphography-normal-fibrosis, new-thyroid1, newthyroid2, poker-9_vs_7, shuttle-6_vs_2-3,
       shuttle-c2-vs-c4, vowel0, winequality-red-3_vs_5, winequality-red-8_vs_6-7,
       winequality-red-8_vs_6, winequality-white-3_vs_7, winequality-white-9_vs_4]
    preprocessings: [standard]
    methods: [cws-plus, cws-enc, balanced-forest, balanced-svm, smote-logistic]
    tune: {n_iter: 10, metric: balanced_accuracy, also: [default, ensemble]}
    metrics: [balanced_accuracy, roc_auc]
    compare: {control: {method: cws-plus}}
