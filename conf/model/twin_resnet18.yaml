# @package _global_
# The twin network on the first three stages of a pretrained ResNet-18.
defaults:
  - twin_paper@_here_
  - override /optimizer: adamw
  - override /scheduler: one_cycle
  - override /augmentation: sheet_gentle

model:
  width: ${simulated_or:192,384}
  height: ${simulated_or:128,192}
  backbone: resnet18
  neck: panels
  class_weight: 1.0
optimizer: {lr: 1e-3}
datamodule: {batch_size: 16, validation: 0.1}
trainer:
  max_epochs: ${simulated_or:6,12}
export: last
