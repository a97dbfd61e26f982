# The paper's segmenters on a small budget: a few epochs on a small crop around the ventricle.
defaults:
  - encoder_decoder
  - _self_

recipe:
  epochs: 4
  size: 128
  learning_rate: 2e-3
  dice_weight: 1.0
  one_cycle: true
  augment: true
  zoom: true
