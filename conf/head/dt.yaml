# Decision tree, with the grid of Degerli et al. 2024.
# Of 6 or 12 features, their `auto`, `sqrt` and `log2` are one count.
name: dt
estimator: sklearn.tree.DecisionTreeClassifier
params: {}
grid:
  criterion: [gini, entropy]
  max_features: [sqrt]
  splitter: [random, best]
scoring: f1
scale: false
