"""Losses that torch lacks. Each is called as `loss(logits, target)`."""

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits


class DiceBCELoss(nn.Module):
    """Binary cross-entropy + `dice_weight` x (1 - the batch's soft Dice)."""

    def __init__(self, dice_weight: float = 1.0) -> None:
        super().__init__()
        self.dice_weight = dice_weight

    def forward(self, logits: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        found = logits.sigmoid()
        dice = (2 * (found * target).sum() + 1) / (found.sum() + target.sum() + 1)
        return binary_cross_entropy_with_logits(logits, target) + self.dice_weight * (1 - dice)


class BalancedBCELoss(nn.Module):
    """Binary cross-entropy in which positives and negatives each carry half of the weight."""

    def forward(self, logits: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        weights = sum(side / side.sum().clamp(min=1) for side in (target, 1 - target)) / 2
        return (weights * binary_cross_entropy_with_logits(logits, target, reduction="none")).sum()
