# @package _global_
# Rhythm and morphology of the digitised traces.
defaults:
  - override /data: ecg_phantom
  - override /model: ecg_beats
  - override /loss: cross_entropy
  - override /augmentation: beats

use: head  # or network, or both with their probabilities averaged

head:
  scale: false  # the pipeline standardises, and weights the rhythm

pipeline:
  kind: ecg_traces
  use: ${use}
  head: ${head}
  training: ${training}
  rhythm_weight: 3.0
  oddness_weight: 0.7  # of each feature's distance from that of normal sheets
