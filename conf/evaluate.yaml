defaults:
  - _self_
  - methods
  - data: null
  - logger: csv
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

runs: null  # the `output` of training; "runs" unless given
saved_model: null  # `model=` in the command: a model to score on `data`, in place of runs
output: results
draws: 2000  # resamplings of the patients behind each interval
seed: 0

by: null  # a column, or a list of them, by which to break the scores down
sensitivity: null  # such as 0.9: also score at a threshold that aims for it
reference: null  # a column of reference values, for Bland-Altman
measured: null  # the column of predictions.csv that goes with it; for an EF, ours
table: null  # where `by` and `reference` are read; the cohort's own table unless given
figures: [pdf, svg, png]  # also eps and tiff; [] draws none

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
        output=DIR     where report.html, the tables and the figures go (default: results)
        draws=N        resamplings behind each interval (default: 2000), drawn by seed=N
        by=COLUMN      scores for each value of a column of the cohort's table, or of table=FILE
        sensitivity=X  scores at a threshold that aims for it; train with validation_folds=3
        reference=COLUMN  Bland-Altman against that column, of EF or of measured=COLUMN
        figures=[pdf,svg,png]  the figures' formats; also eps and tiff, or [] for none
