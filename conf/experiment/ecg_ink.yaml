# @package _global_
# The digitiser's network. It draws each training sheet anew, so it needs no other augmentation.
defaults:
  - override /data: ecg_signals_phantom
  - override /model: ink

pipeline:
  kind: ink
  training: ${training}
