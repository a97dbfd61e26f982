# The twin network on the first three stages of a pretrained ResNet-18.
defaults:
  - twin_paper
  - _self_

width: ${simulated_or:192,384}
height: ${simulated_or:128,192}
backbone: resnet18
neck: panels
class_weight: 1.0
epochs: ${simulated_or:6,12}
batch_size: 16
learning_rate: 1e-3
weight_decay: 0.05
one_cycle: true
rotation: 0.5
scaling: 0.02
validation: 0.1
