# The 1D-CNN of Degerli et al. 2024, on 24 draws from its grid.
# `head.n_iter=null` tries all 1,176, which takes most of an hour a fold.
# `head.grid=null` trains one network: 8 filters, kernel 5, rate 0.01, 100 epochs.
name: cnn1d
estimator: cardio_dl.heads.cnn1d.Cnn1dClassifier
params: {batch_size: 32}
grid:
  learning_rate: [1.0e-1, 1.0e-2, 1.0e-3, 1.0e-4, 1.0e-5, 1.0e-6, 1.0e-7]
  filters: [4, 8, 12, 16, 24, 32]
  kernel: [3, 5, 7, 9, 11, 13, 15]
  epochs: [25, 50, 75, 100]
n_iter: 24
scoring: f1
scale: true
