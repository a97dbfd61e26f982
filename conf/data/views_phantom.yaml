_target_: cardio_dl.echo.datasets.views.simulate
simulated: true
patients: 12
