# @package _global_
# Degerli et al. 2024 on their own features and folds. `split.published=false` draws ours.
defaults:
  - override /data: hmcqu_features
  - override /head: rf

split:
  published: true

head:
  scale: false  # as in the paper

pipeline:
  kind: mi_detector
  view: ${view}
  head: ${head}
  features:
    kind: published_features
