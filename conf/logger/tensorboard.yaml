# Works as installed. To look, install the extra `tensorboard` and run `tensorboard --logdir OUTPUT`.
_target_: lightning.pytorch.loggers.TensorBoardLogger
default_hp_metric: false
