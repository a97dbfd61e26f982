# @package _global_
# Regurgitation from the colour jet's area, place, direction, turbulence and timing.
defaults:
  - override /data: doppler_phantom
  - override /head: lr

pipeline:
  kind: regurgitation_jet
  head: ${head}
