# @package _global_
# An ImageNet classifier from timm. On a phantom, a short recipe that downloads nothing.
defaults:
  - override /optimizer: adam
  - override /scheduler: none

model:
  _target_: cardio_dl.training.pretrained.TimmClassifier
  # The baselines: resnet50, densenet121, inception_v3, inception_resnet_v2, legacy_xception.
  name: ${simulated_or:resnet18,resnet50}
  pretrained: ${simulated_or:false,true}
inputs:
  size: ${simulated_or:96,224}
optimizer:
  lr: ${simulated_or:1e-3,1e-4}
datamodule:
  validation: 0.15
  epoch_size: ${simulated_or:200,2000}
trainer:
  max_epochs: ${simulated_or:4,10}
export: best
