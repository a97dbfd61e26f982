_target_: cardio_dl.ecg.datasets.ecg_phantom.load
root: null
simulated: true
sheets: 40
seed: 0
classes: 3  # 4 keeps history_of_mi apart from mi
printed: true  # false gives the signals themselves
