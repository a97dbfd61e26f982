# Jobs side by side on this machine, which share out its cores. Needs the extra `joblib`.
defaults:
  - joblib

n_jobs: -1  # a job for each core
batch_size: 1
