_target_: cardio_dl.echo.datasets.hmcqu.load
root: ???  # the folder with A4C.xlsx
simulated: false
masks: true  # false does without the wall masks
