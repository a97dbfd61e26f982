# @package _global_
# 1D residual networks on the twelve typical beats, and a perceptron on their measurements.
defaults:
  - override /loss: cross_entropy
  - override /augmentation: beats

model:
  _target_: cardio_dl.ecg.diagnosis.network.BeatEnsemble
  members: 2
  width: 56
inputs: null
augmentation: {jitter: 0.0, gain: 0.07, missing: 0.1}
optimizer: {lr: 4e-3, weight_decay: 0.1}
datamodule: {batch_size: 64, balance: halfway}
trainer: {max_epochs: 24, precision: 32-true}
