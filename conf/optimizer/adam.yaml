_target_: torch.optim.Adam
lr: 1e-4
weight_decay: 0.0
