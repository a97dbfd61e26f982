# Support vector machine on the principal components that hold a given share of the variance.
name: pca_svm
transform: {estimator: sklearn.decomposition.PCA, params: {svd_solver: full}}
estimator: sklearn.svm.SVC
params: {kernel: rbf, break_ties: true}
grid:
  transform__n_components: [0.95, 0.99]
  C: [1, 10, 100]
  gamma: [1.0e-1, 1.0e-2]
scoring: f1
scale: true
