# @package _global_
# Degerli et al. 2024 on video. Only the head is trained, unless anchors=wall.
anchors: auto  # or wall (a segmenter, `model`), or mask (the reference's first frame)

pipeline:
  kind: mi_detector
  view: ${view}
  head: ${head}
  features:
    kind: active_polynomials
    anchors: ${anchors}
    wall:
      kind: segmenter
      training: ${training}
