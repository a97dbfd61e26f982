_target_: cardio_dl.cohorts.folders.load
root: ???  # holds <class>/<patient>/<files>, or <class>/<files>
simulated: false
classes: null  # the folders' names unless given; of two, the first is the positive one
view: null  # a4c or a2c
credit: ""  # who made the data, and its licence, for the model card
