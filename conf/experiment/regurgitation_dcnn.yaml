# @package _global_
# The deep baseline: an image classifier on a colour Doppler clip's key frames.
defaults:
  - override /data: doppler_phantom
  - override /model: dcnn

model:
  name: resnet18
  recipe:
    epochs: ${simulated_or:8,10}

pipeline:
  kind: regurgitation_dcnn
  model: ${model}
