# @package _global_
# The best single segmenter of Nguyen et al.
defaults:
  - override /model: encoder_decoder

pipeline:
  kind: segmenter
  training: ${training}
