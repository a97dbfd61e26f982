# MI if any feature is below a threshold, which is chosen on the training patients.
# `head.params.threshold=0.19` fixes it.
name: threshold
estimator: cardio_dl.heads.threshold.ThresholdClassifier
params: {threshold: null}
grid: null
scoring: f1
scale: false
