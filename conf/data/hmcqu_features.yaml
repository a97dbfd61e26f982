_target_: cardio_dl.echo.datasets.hmcqu_features.load
root: ???  # the folder with APs_Features and DataSplits
simulated: false
folds: ${view}  # the authors' split of this view; `both` gives every view the same one
