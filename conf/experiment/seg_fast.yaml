# @package _global_
# Our small wall segmenter.
pipeline:
  kind: segmenter
  training: ${training}
