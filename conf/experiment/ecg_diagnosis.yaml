# @package _global_
# Ours: a class and overlapping findings, from signals or from sheets of any layout.
defaults:
  - override /data: ecg_phantom
  - override /model: beat_ensemble

pipeline:
  kind: ecg_diagnosis
  normal_odds: 0.5  # scales the odds of `normal`, since a missed infarct costs most
  # Towards the verdict of init_from; inner folds choose one. null fine-tunes the network instead.
  pull: [1, 3, 0.3, 10]
  training: ${training}
