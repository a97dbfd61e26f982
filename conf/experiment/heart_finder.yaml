# @package _global_
# What a clip shows, which way round it lies, and where its ventricle is.
defaults:
  - override /data: views_phantom
  - override /model: finder

pipeline:
  kind: finder
  training: ${training}
