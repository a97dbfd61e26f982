name: ecg_phantom
root: null
simulated: true
sheets: 40
seed: 0
classes: 3  # 4 keeps history_of_mi apart from mi
