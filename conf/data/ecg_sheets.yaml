_target_: cardio_dl.ecg.datasets.ecg_sheets.load
root: ???  # the folder that holds the class folders, or a cohort table
simulated: false
classes: 3         # 4 keeps history_of_mi apart from mi
copies: once       # or keep; either way they share a fold, unless split.by=sample
list_copies: null  # a CSV file in which to list them
credit: ""         # who made the data, and its licence, for the model card
