# @package _global_
# The paper's segmenters on a small budget: a few epochs on a small crop around the ventricle.
defaults:
  - encoder_decoder@_here_
  - override /scheduler: one_cycle
  - override /loss: dice_bce
  - override /augmentation: echo

inputs: {size: 128, zoom: true}
optimizer: {lr: 2e-3}
trainer: {max_epochs: 4}
export: last
