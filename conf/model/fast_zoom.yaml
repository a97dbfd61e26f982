# @package _global_
# The fast network on a crop around the ventricle. It matches the reference masks a little less
# well, but follows the wall's motion better, so mi_displacement uses it.
defaults:
  - fast@_here_
  - override /augmentation: echo

inputs: {zoom: true, keep_layout: false}
datamodule:
  validation: 0.0  # the head gives the inner score
trainer:
  max_epochs: ${simulated_or:6,40}
