_target_: cardio_dl.echo.datasets.views.load
root: ???  # a folder for each view: a4c, a2c, not-heart, and any others
simulated: false
cache: ${output}/.cache
camus: null  # the folder with database_nifti, whose masks teach where the ventricle is
phantoms: 6  # simulated patients, so that the finder knows the phantom too
credit: ""
