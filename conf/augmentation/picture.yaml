# It never mirrors, since left and right mean something in a heart, and treats the channels alike.
_target_: torchvision.transforms.v2.Compose
transforms:
  - _target_: torchvision.transforms.v2.RandomAffine
    degrees: 13
    translate: [0.06, 0.06]
    scale: [0.86, 1.15]
    shear: 5
    interpolation: 2  # bilinear
  - _target_: torchvision.transforms.v2.ColorJitter
    brightness: 0.25
    contrast: 0.2
