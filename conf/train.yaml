defaults:
  - _self_
  - data: phantom
  - model: fast
  - head: lr
  - trainer: default
  - logger: csv
  - experiment: ???
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

output: runs
fold: 0  # or each, or all
seed: 0
view: a4c

split:
  folds: 5
  seed: 0
  holdout: null     # such as 0.2: one test set in place of folds
  by: patient
  published: false  # the dataset's own folds
  file: null        # a saved split

# A second dataset that is only trained on, such as name=camus.
extra:
  name: null
  root: null

hydra:
  output_subdir: null
  callbacks:
    sweep:
      _target_: cardio_dl.cli.sweep.Overseer
  run:
    dir: .
  sweep:
    dir: ${output}/.cache/sweeps/${now:%Y%m%d-%H%M%S-%f}
    subdir: ${hydra.job.num}
