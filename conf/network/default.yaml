# The groups that each network has of its own. They stand at the top level, or under a name where
# an experiment trains several. A file of conf/model replaces those that do not suit it.
defaults:
  - /optimizer: adamw
  - /scheduler: one_cycle
  - /loss: dice_bce
  - /augmentation: none
  - _self_

datamodule:
  _target_: cardio_dl.CohortDataModule
  batch_size: 16
  validation: 0.1  # the share of training patients kept for inner validation
  balance: none    # of the classes: halfway, oversample, undersample
  epoch_size: 0    # repeat the training examples until an epoch has about this many
  num_workers: 0
inputs: {size: 128}  # what the network is shown. The model folder keeps these
module: {}  # +module._target_=CLASS names your own subclass of the LightningModule
trainer:
  max_epochs: ${simulated_or:6,12}
  precision: null  # mixed, where the hardware is quicker with it
export: last     # the checkpoint that becomes the model: best or last
init_from: null  # a model or run folder, a .ckpt file, or echo-mi
freeze_encoder: false
