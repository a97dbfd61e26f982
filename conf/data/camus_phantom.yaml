_target_: cardio_dl.echo.datasets.camus_phantom.load
simulated: true
patients: 20
