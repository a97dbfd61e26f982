# Every GPU of this machine. trainer.devices=N takes fewer, or N processes without a GPU.
defaults:
  - default

devices: auto
strategy: ddp
