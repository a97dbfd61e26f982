# For a frame and its mask: a random affine map, grey curve, uneven gain and blur.
_target_: cardio_dl.echo.anatomy.augmentation.EchoAugmentation
gentle: 0.0  # the share of frames that get only half the affine map, and a gamma
hard: 0.0    # the share that get another scanner's black level, dropout, haze, speckle and text
