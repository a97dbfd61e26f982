# @package _global_
# Fast paper and swapped limb cables, as every ECG model checks for them.
defaults:
  - override /data: ecg_signals_phantom
  - override /model: beat_ensemble

model: {members: 1}
augmentation: {missing: 0.0}
datamodule: {balance: none}
trainer: {max_epochs: 10}

pipeline:
  kind: ecg_faults
  training: ${training}
