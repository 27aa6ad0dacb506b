"""Decisions that weigh what each mistake costs."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from prototypes.classifiers.base import Head
from prototypes.classifiers.calibration import Calibrated


def risks(probabilities: np.ndarray, costs: np.ndarray | None) -> np.ndarray:
    """The expected loss of each answer. `costs[k, j]` is that of answering j when k is true."""
    return 1 - probabilities if costs is None else probabilities @ costs


class MinimumRisk(Head):
    """The Bayes rule for a loss matrix, on top of any classifier."""

    def __init__(self, head: Any, costs: np.ndarray | None = None) -> None:
        self.head = head
        self.costs = costs

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._examples(X, y)
        if self.costs is not None and np.shape(self.costs) != (len(self.classes_),) * 2:
            raise ValueError(f"costs must have a row and a column for each of {self.classes_}.")
        has_probabilities = hasattr(self.head, "predict_proba")
        self.head_ = (clone(self.head) if has_probabilities else Calibrated(self.head)).fit(X, y)
        return self

    def _scores(self, vectors: np.ndarray) -> np.ndarray:
        return -risks(self.head_.predict_proba(vectors), self.costs)
