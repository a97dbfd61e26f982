# Random forest, with the grid of Degerli et al. 2024.
# Their warm start changes nothing; of 6 or 12 features, `auto`, `sqrt` and `log2` are one count.
name: rf
estimator: sklearn.ensemble.RandomForestClassifier
params: {}
grid:
  bootstrap: [false, true]
  class_weight: [balanced, balanced_subsample]
  criterion: [gini, entropy]
  max_features: [sqrt]
  n_estimators: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
scoring: f1
scale: false
