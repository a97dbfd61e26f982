defaults:
  - _self_
  - data: phantom
  - network@_global_: default  # optimizer, scheduler, loss, augmentation, datamodule
  - model: fast
  - head: lr
  - callbacks: none
  - trainer: default
  - logger: csv
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

output: runs
fold: 0  # or each, or all
seed: 0
view: a4c
validation_folds: null  # such as 3: cross-validate the training patients, for evaluate's sensitivity=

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

callbacks:
  best:
    _target_: lightning.pytorch.callbacks.ModelCheckpoint
    filename: best
    monitor: val/score
    mode: max
    save_on_train_epoch_end: true
    enable_version_counter: false
  last:
    _target_: lightning.pytorch.callbacks.ModelCheckpoint
    filename: last
    save_on_train_epoch_end: true
    enable_version_counter: false

# What is fitted, saved and scored. An experiment that leaves it unset trains a wall segmenter.
pipeline: null

# The top level's network, as an experiment hands it to a pipeline.
training:
  model: ${model}
  optimizer: ${optimizer}
  scheduler: ${scheduler}
  loss: ${loss}
  augmentation: ${augmentation}
  datamodule: ${datamodule}
  inputs: ${inputs}
  module: ${module}
  callbacks: ${callbacks}
  trainer: ${trainer}
  export: ${export}
  init_from: ${init_from}
  freeze_encoder: ${freeze_encoder}

hydra:
  output_subdir: null
  callbacks:
    sweep:
      _target_: cardio_dl.cli.sweep.SweepCallback
  run:
    dir: .
  sweep:
    dir: ${output}/.cache/sweeps/${now:%Y%m%d-%H%M%S-%f}
    subdir: ${hydra.job.num}
  help:
    template: |
      Train an experiment on one fold, and score it on that fold's test patients.

      usage: cardio-dl train [-m] experiment=NAME [GROUP=OPTION ...] [KEY=VALUE ...]

        data=NAME data.root=DIR   real data (default: a simulated phantom)
        output=DIR                where runs go (default: runs)
        fold=N|each|all           one fold (default: 0), each in turn, or all patients and no test
        view=a4c|a2c|both|either  seed=N  split.seed=N  optimizer.lr=X  trainer.max_epochs=N
        loss._target_=CLASS       your own class, in any group; --config-dir DIR adds your own YAML
        init_from=MODEL           adapt that model, such as echo-mi or ecg-mi, and score it before and after
        -m                        sweep over comma-separated values, as in head=lr,rf
        --cfg job                 print every setting, and train nothing

      An interrupted command resumes when it is run again.

      $APP_CONFIG_GROUPS
