# @package _global_
# Ours: MI, for the patient and for each segment, from tissue tracked through every beat.
defaults:
  - /head@pipeline.segment_head: lr
  - override /model: fast_zoom

pipeline:
  kind: mi_segments
  view: ${view}
  head: ${head}
  regional: [regional_strain, regional_emptying, excursion]
  overall: [ejection_fraction, global_strain]
  features:
    kind: tracking
    rate: 15.0
    wall:
      kind: segmenter
      training: ${training}
