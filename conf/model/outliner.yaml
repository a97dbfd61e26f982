# @package _global_
# The fast network with outputs for cavity, myocardium and atrium, on a crop around them.
defaults:
  - fast_zoom@_here_
  - override /augmentation: echo_hard

model:
  classes: 3
inputs:
  size: 160
  chambers: true
trainer:
  max_epochs: ${simulated_or:20,55}
