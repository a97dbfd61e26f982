# @package _global_
# An ImageNet classifier on a small budget: one pass over the augmented pictures, at a small size.
defaults:
  - dcnn@_here_
  - override /scheduler: one_cycle

inputs: {size: 128}
optimizer: {lr: 1e-3}
trainer: {max_epochs: 1}
export: last
