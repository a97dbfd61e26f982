# Arguments of lightning.Trainer; add any other with +trainer.NAME=VALUE.
max_epochs: null  # the recipe's own
max_time: null    # such as "00:00:10:00"
accelerator: auto
devices: 1
num_nodes: 1
strategy: auto    # DDP, with more than one device or node
precision: null   # mixed, where the hardware is quicker with it
limit_train_batches: null
limit_val_batches: null
enable_progress_bar: true
