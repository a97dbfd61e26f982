_target_: cardio_dl.echo.datasets.phantom.load
root: null
simulated: true
patients: 40  # every second one has an infarct
seed: 0
height: 192  # pixels; frames are 4:3
fps: 20
beats: 2.0
