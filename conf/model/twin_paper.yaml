# @package _global_
# The twin network of Gadag et al. On simulated sheets it is smaller and trains briefly.
defaults:
  - override /optimizer: adam
  - override /scheduler: none
  - override /loss: balanced_bce
  - override /augmentation: sheet

model:
  _target_: cardio_dl.ecg.siamese.twin.Twin
  width: ${simulated_or:192,256}  # of the picture of the traces, in pixels
  height: ${simulated_or:128,256}

  backbone: null  # a timm name, in place of the blocks below
  stage: 3        # the backbone's feature map to use, from 0
  pretrained: ${simulated_or:false,true}

  layers: 3       # the paper tried 2, 3, 4
  filters: 16     # in the first block
  kernel: 3
  pooling: max    # or average
  dropout: 0.1    # 0.1, 0.3, 0.5

  neck: flatten   # panels averages over each lead; lstm makes a CNN-LSTM
  embedding: 64
  pair_weight: 1.0
  class_weight: 0.0  # 1, with pair_weight 0, trains a plain classifier
inputs: null
optimizer:
  lr: ${simulated_or:1e-3,1e-4}  # 1e-3, 1e-4, 1e-5
datamodule:
  batch_size: 32     # 16, 32, 64
  validation: 0.222  # 20% of all sheets when 10% are held out
trainer:
  max_epochs: ${simulated_or:12,40}  # 20, 40, 60
export: best
