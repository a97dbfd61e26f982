# The 1D-CNN of Degerli et al. 2024, with its grid of 1,176 settings.
# `head.grid=null` trains one network: 8 filters, kernel 5, rate 0.01, 100 epochs.
name: cnn1d
estimator: cardio_dl.models.cnn1d_training.Cnn1dClassifier
params: {batch_size: 32}
grid:
  learning_rate: [1.0e-1, 1.0e-2, 1.0e-3, 1.0e-4, 1.0e-5, 1.0e-6, 1.0e-7]
  filters: [4, 8, 12, 16, 24, 32]
  kernel: [3, 5, 7, 9, 11, 13, 15]
  epochs: [25, 50, 75, 100]
scoring: f1
scale: true
