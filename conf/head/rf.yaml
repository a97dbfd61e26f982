# Random forest, with the grid of Degerli et al. 2024. Their `auto` features are `sqrt`.
name: rf
estimator: sklearn.ensemble.RandomForestClassifier
params: {}
grid:
  bootstrap: [false, true]
  class_weight: [balanced, balanced_subsample]
  criterion: [gini, entropy]
  max_features: [sqrt, log2]
  warm_start: [false, true]
  n_estimators: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
scoring: f1
scale: false
