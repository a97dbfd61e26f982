_target_: cardio_dl.cohorts.table.load
root: ???  # a CSV or Excel file; docs/datasets.md lists its columns
simulated: false
classes: null  # your own, such as [mi,abnormal,normal]; of two, the first is the positive one
wall_label: null  # the wall's value in masks that mark several structures
credit: ""  # who made the data, and its licence, for the model card
