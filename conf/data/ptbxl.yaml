_target_: cardio_dl.ecg.datasets.ptbxl.load
root: ???  # the folder with ptbxl_database.csv
simulated: false
