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
  help:
    template: |
      Pool and compare the folds of finished runs, or score a model on new patients.

      usage: cardio-dl evaluate [runs=RUNS] [output=DIR]
             cardio-dl evaluate model=MODEL data=NAME data.root=DIR [output=DIR]

        runs=RUNS      the `output` of training, or a folder within it (default: runs)
        model=MODEL    a model's folder, a run's folder, or the name of a shipped model
        data=NAME      a dataset, as `cardio-dl train --help` lists them
        output=DIR     where report.html and the tables go (default: results)
        draws=N        resamplings behind each interval (default: 2000), drawn by seed=N
