# @package _global_
# The deep baseline: an image classifier on a colour Doppler clip's key frames.
defaults:
  - override /data: doppler_phantom
  - override /model: dcnn
  - override /loss: cross_entropy
  - override /augmentation: picture

model:
  name: resnet18
trainer:
  max_epochs: ${simulated_or:8,10}

pipeline:
  kind: regurgitation_dcnn
  training: ${training}
