_target_: cardio_dl.doppler.datasets.doppler_phantom.load
root: null
simulated: true
patients: 30  # aortic, mitral and tricuspid in turn
clips: 2  # for each patient
seed: 0
healthy: false  # add a class with no jet
shuffled: false  # deal the labels out at random, so that any score above chance is a leak
each_frame: false  # every third frame is a sample, as in the paper
