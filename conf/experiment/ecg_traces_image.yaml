# @package _global_
# ecg_traces, with a twin network's embedding of the picture among its features.
defaults:
  - ecg_traces
  - /network@twin: default
  - /model@twin: twin_resnet18
  - _self_

pipeline:
  image:
    kind: ecg_siamese
    training: ${twin}
