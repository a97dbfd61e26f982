# @package _global_
# The heart finder. Its dataset draws each example anew, so it needs no other augmentation.
model:
  _target_: cardio_dl.echo.anatomy.finder_module.FinderNet
  widths: [24, 48, 64, 96]
inputs: null
optimizer:
  lr: 3e-3
datamodule:
  validation: 0.0
  batch_size: 32
trainer:
  max_epochs: ${simulated_or:3,60}
