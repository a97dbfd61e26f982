_target_: cardio_dl.doppler.datasets.doppler.load
root: ???  # a folder of class folders, or a cohort table; see docs/regurgitation.md
simulated: false
classes: null  # the folders' or labels' names unless given; of two, the first is the positive one
each_frame: false  # every third frame is a sample, as in the paper
credit: ""  # who made the data, and its licence, for the model card
