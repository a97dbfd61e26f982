# @package _global_
# Ours: MI, for the patient and for each segment, from tissue tracked through every beat.
defaults:
  - /head@pipeline.segment_head: lr
  - /network@outliner: default
  - /model@outliner: outliner
  - _self_

finder: null  # a model from experiment=heart_finder, in place of the shipped one
outliner:
  init_from: ${model_or:${init_from},echo-chambers}  # kept, unless the data has chamber masks
  optimizer: {lr: 2e-3}
  trainer: {max_epochs: 10}

pipeline:
  kind: mi_segments
  view: ${view}
  head: ${head}
  pull: [30, 10, 100, 3, 1]  # towards the heads of init_from; inner folds choose one
  regional: [regional_emptying, displacement_over_gap]
  overall: [global_strain, septal_displacement]
  features:
    kind: tracking
    finder: ${finder}
    wall:
      kind: segmenter
      training: ${training}
    outliner:
      kind: segmenter
      training: ${outliner}
