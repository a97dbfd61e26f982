# @package _global_
# Ours: a class and overlapping findings, from signals or from sheets of any layout.
defaults:
  - override /data: ecg_phantom
  - override /model: beat_ensemble

pipeline:
  kind: ecg_diagnosis
  training: ${training}
