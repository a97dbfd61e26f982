# @package _global_
# The small network of ecg_traces, on the twelve typical beats and the measurements.
model:
  _target_: cardio_dl.ecg.signals.beat_network.BeatNetwork
  width: 24  # values that describe a lead
  dropout: 0.2
inputs: null
optimizer: {lr: 3e-3, weight_decay: 0.1}
datamodule:
  batch_size: 64
  balance: halfway
  validation: 0.15  # with use=network only; otherwise the head gives the inner score
trainer: {max_epochs: 25, precision: 32-true}
