# A cosine fall from optimizer.lr to the last step.
_target_: torch.optim.lr_scheduler.CosineAnnealingLR
