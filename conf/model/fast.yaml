# @package _global_
# Our small wall segmenter. Over 12 epochs, it learns the training masks by heart.
defaults:
  - override /augmentation: echo_gentle

model:
  _target_: cardio_dl.training.fast_unet.FastUNet
  widths: [32, 48, 64, 96]
inputs: {size: 128, zoom: false, keep_layout: true}
