# Cross-entropy + (1 - Dice). +loss.dice_weight=W scales the second term.
_target_: cardio_dl.training.losses.DiceBCELoss
