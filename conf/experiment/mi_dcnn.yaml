# @package _global_
# The end-to-end baseline of Degerli et al. 2024: an ImageNet network on three frames of a beat.
defaults:
  - override /model: dcnn
  - override /loss: cross_entropy
  - override /augmentation: picture

pipeline:
  kind: dcnn
  view: ${view}
  training: ${training}
