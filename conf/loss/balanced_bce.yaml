# Cross-entropy in which positives carry half of the weight, and negatives the other half.
_target_: cardio_dl.training.losses.BalancedBCELoss
