"""The rule "MI if any feature is below a threshold", as a scikit-learn classifier."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from cardio_dl.heads import scorers


class ThresholdClassifier(ClassifierMixin, BaseEstimator):
    """Answers the first class, which is the positive one, if any feature is below `threshold`.

    Left unset, the threshold is the number of two significant digits with the best F1 on the
    training samples, and the lowest of equals.
    """

    def __init__(self, threshold: float | None = None) -> None:
        self.threshold = threshold

    def fit(self, features: np.ndarray, targets: np.ndarray) -> Self:
        self.classes_ = np.unique(targets)
        if len(self.classes_) != 2:
            raise ValueError("the rule separates two classes")
        lowest, positive = features.min(axis=1), targets == self.classes_[0]
        threshold = self.threshold
        if threshold is None:
            # The verdicts change only at the first round number above each sample.
            step = 10 ** (np.floor(np.log10(np.abs(lowest).clip(1e-6))) - 1)
            options = np.unique(((np.floor(lowest / step) + 1) * step).round(9))
            predicted = lowest < options[:, None]
            f1 = 2 * (predicted & positive).sum(axis=1) / (predicted.sum(axis=1) + positive.sum())
            threshold = options[f1.argmax()]
        self.chosen_ = {"threshold": float(threshold)}
        self.scorer_ = scorers.Threshold(float(threshold), float(lowest.std() or 1.0))
        return self

    def decision_function(self, features: np.ndarray) -> np.ndarray:
        return 2 * self.scorer_.scores(features)[:, 1]

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.classes_[self.scorer_.scores(features).argmax(axis=1)]
