# @package _global_
# MI from how far each segment of a segmenter's wall moves.
defaults:
  - override /model: fast_zoom

features: peak_l1  # or peak_over_gap

pipeline:
  kind: mi_detector
  view: ${view}
  head: ${head}
  features:
    kind: displacement
    feature: ${features}
    wall:
      kind: segmenter
      training: ${training}
