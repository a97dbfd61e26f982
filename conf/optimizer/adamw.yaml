_target_: torch.optim.AdamW
lr: 5e-3
weight_decay: 0.05
