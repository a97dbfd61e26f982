# For the picture of an ECG's traces. A mirrored ECG is not an ECG.
_target_: torchvision.transforms.v2.RandomAffine
degrees: 1.0
translate: [0.02, 0.02]
scale: [0.97, 1.03]
interpolation: 2  # bilinear
