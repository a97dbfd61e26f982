_target_: cardio_dl.echo.datasets.camus.load
root: ???  # the folder with database_nifti
simulated: false
sequences: false  # true takes the half sequences in place of the ED and ES stills
