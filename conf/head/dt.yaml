# Decision tree, with the grid of Degerli et al. 2024. Their `auto` features are `sqrt`.
name: dt
estimator: sklearn.tree.DecisionTreeClassifier
params: {}
grid:
  criterion: [gini, entropy]
  max_features: [sqrt, log2]
  splitter: [random, best]
scoring: f1
scale: false
