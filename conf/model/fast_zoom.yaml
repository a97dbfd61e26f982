# The fast network on a crop around the ventricle. It matches the reference masks a little less
# well, but follows the wall's motion better, so the MI experiments use it.
defaults:
  - fast
  - _self_

recipe:
  epochs: ${simulated_or:6,40}
  gentle: 0.0
  keep_layout: false
  zoom: true
  validation: 0.0  # the head gives the inner score
