# @package _global_
# Nguyen et al. 2023: displacement features from several segmenters, and a head at its defaults.
defaults:
  - /network@segmenters.fast: default
  - /model@segmenters.fast: fast
  - override /model: encoder_decoder

# Each is a decoder, a decoder/encoder, or a name in `segmenters`. One member is the single model.
members: [unet, pan]
combine: weighted  # by each segment's IoU on inner validation; or averaged
features: peak_l1

head:
  grid: null

pipeline:
  kind: mi_detector
  view: ${view}
  head: ${head}
  features:
    kind: ensemble
    members: ${members}
    training: ${training}
    segmenters: ${segmenters}
    combine: ${combine}
    feature: ${features}
