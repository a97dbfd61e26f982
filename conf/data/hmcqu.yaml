name: hmcqu
root: ???  # the folder with A4C.xlsx
simulated: false
masks: true  # false does without the wall masks
