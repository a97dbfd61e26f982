# @package _global_
# Cavity, myocardium and atrium as CAMUS draws them.
defaults:
  - override /data: camus_phantom
  - override /model: outliner

pipeline:
  kind: segmenter
  training: ${training}
