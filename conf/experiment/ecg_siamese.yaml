# @package _global_
# The twin network of Gadag et al. on the picture of the traces. model=twin_resnet18 is stronger.
defaults:
  - override /data: ecg_phantom
  - override /model: twin_paper

pipeline:
  kind: ecg_siamese
  training: ${training}
