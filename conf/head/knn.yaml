# k nearest neighbours, with the grid of Degerli et al. 2024. Their `algorithm` changes nothing.
name: knn
estimator: sklearn.neighbors.KNeighborsClassifier
params: {}
grid:
  weights: [uniform, distance]
  n_neighbors: [5, 10, 15, 20, 25, 30]
  metric: [manhattan, euclidean]
scoring: f1
scale: true
