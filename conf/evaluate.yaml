defaults:
  - _self_
  - data: null
  - logger: csv
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

runs: null  # the `output` of training; "runs" unless given
saved_model: null  # `model=` in the command: a model to score on `data`, in place of runs
output: results
draws: 2000  # resamplings of the patients behind each interval
seed: 0

hydra:
  output_subdir: null
  run:
    dir: .
