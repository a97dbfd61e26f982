# @package _global_
# On real data, the recipe of Nguyen et al. On the phantom, a short one that downloads nothing.
defaults:
  - override /optimizer: adam
  - override /scheduler: none
  - override /loss: bce
  - override /augmentation: none

model:
  _target_: cardio_dl.echo.anatomy.encoder_decoder.EncoderDecoder
  decoder: unet      # unet, unetplusplus, linknet, pan, deeplabv3
  encoder: resnet18  # any of timm's. The paper: resnet18, vgg11, densenet121, efficientnet-b0, inceptionv4
  pretrained: ${simulated_or:false,true}
inputs:
  size: ${simulated_or:128,224}
  zoom: false
  keep_layout: false
optimizer:
  lr: ${simulated_or:1e-3,1e-4}
datamodule: {batch_size: 8, validation: 0.15}
trainer:
  max_epochs: ${simulated_or:3,50}
export: best
