# An ImageNet classifier on a small budget: one pass over the augmented pictures, at a small size.
defaults:
  - dcnn
  - _self_

recipe:
  epochs: 1
  size: 128
  learning_rate: 1e-3
  one_cycle: true
