# Logistic regression. `head.grid=null` gives scikit-learn's defaults.
name: lr
estimator: sklearn.linear_model.LogisticRegression
params: {max_iter: 1000}
grid:
  alpha: [1.0, 3.0, 0.3, 10.0, 0.1, 30.0, 0.03, 100.0]
scoring: neg_log_loss
scale: true
