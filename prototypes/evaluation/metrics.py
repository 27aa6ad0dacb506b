"""Figures that scikit-learn does not have."""

import numpy as np
from scipy.stats import binomtest


def accuracy_interval(accuracy: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for an accuracy measured on `count` distinct pictures."""
    interval = binomtest(round(accuracy * count), count).proportion_ci(method="wilson")
    return min(accuracy, float(interval.low)), max(accuracy, float(interval.high))


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, confidence - right)).sum() / len(right))
