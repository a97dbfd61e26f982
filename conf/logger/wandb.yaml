_target_: lightning.pytorch.loggers.WandbLogger
project: cardio-dl
entity: null         # your default one
offline: false       # true needs no login; upload later with `wandb sync OUTPUT/wandb`
patient_data: false  # true also sends overlays, patient ids, file names and paths
