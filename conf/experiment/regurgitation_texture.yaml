# @package _global_
# Wahlang et al. 2022: the grey texture of a colour Doppler clip's key frames.
defaults:
  - override /data: doppler_phantom
  - override /head: rf

key_frames: uniform  # every third frame; or reference
segmentation: false  # fuzzy c-means and a level set

pipeline:
  kind: regurgitation_texture
  head: ${head}
  key_frames: ${key_frames}
  nearest: 3  # key frames for each reference
  segmentation: ${segmentation}
  clusters: 2
