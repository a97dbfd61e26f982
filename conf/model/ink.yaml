# @package _global_
# The digitiser's network: a small U-Net with a finer output for the trace.
model:
  _target_: cardio_dl.ecg.digitiser.ink_module.InkNet
  widths: [32, 48, 64, 96]
inputs: null
optimizer: {lr: 5e-3, weight_decay: 0.02}
datamodule: {batch_size: 8, validation: 0.02}
trainer:
  max_epochs: ${simulated_or:1,12}
