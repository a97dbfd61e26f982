# A warm-up to optimizer.lr, then a cosine fall to the last step.
_target_: torch.optim.lr_scheduler.OneCycleLR
pct_start: 0.1
