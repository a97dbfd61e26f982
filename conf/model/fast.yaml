network: cardio_dl.echo.anatomy.fast_unet.FastUNet
widths: [32, 48, 64, 96]
recipe:
  epochs: ${simulated_or:6,12}  # more than this learns the training masks by heart
  size: 128
  batch_size: 16
  learning_rate: 5e-3
  weight_decay: 0.05
  dice_weight: 1.0
  one_cycle: true
  augment: true
  gentle: 0.75
  keep_layout: true
  zoom: false
  validation: 0.1
  workers: 0
