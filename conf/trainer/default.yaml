# Add any other argument with +trainer.NAME=VALUE.
_target_: lightning.Trainer
accelerator: auto
devices: 1
num_nodes: 1
strategy: auto  # DDP, with more than one device or node
max_time: null  # such as "00:00:10:00"
limit_train_batches: null
limit_val_batches: null
num_sanity_val_steps: 0
enable_progress_bar: true
enable_model_summary: false
