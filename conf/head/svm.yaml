# Support vector machine, with the grid of Degerli et al. 2024.
name: svm
estimator: sklearn.svm.SVC
params: {break_ties: true}
grid:
  kernel: [rbf, linear]
  C: [1, 10, 100, 1000]
  gamma: [1.0e-1, 1.0e-2, 1.0e-3, 1.0e-4, 1.0e-5, 1.0e-6]
scoring: f1
scale: true
