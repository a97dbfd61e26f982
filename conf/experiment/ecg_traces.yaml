# @package _global_
# Rhythm and morphology of the digitised traces.
defaults:
  - override /data: ecg_phantom
  - override /model: ecg_beats

use: both  # head, network, or their average

head:
  scale: false  # the pipeline standardises, and weights the rhythm

pipeline:
  kind: ecg_traces
  use: ${use}
  head: ${head}
  model: ${model}
  rhythm_weight: 3.0
