"""What our own heads share."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from prototypes.geometry import softmax

_FLOATS = [np.float64, np.float32]


class Head(ClassifierMixin, BaseEstimator):
    """A classifier that gives each class a score. Subclasses have `fit` and `_scores`."""

    classes_: np.ndarray

    def _scores(self, vectors: np.ndarray) -> np.ndarray:
        """(rows, classes); higher is better."""
        raise NotImplementedError

    def _examples(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Check the training data, set `classes_`, and number the labels from 0."""
        X, y = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        return X, numbers

    def _named_examples(self, X: Any, y: Any, names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same where row i of `names` defines class i, and there may be no examples."""
        X = validate_data(self, X, dtype=_FLOATS, ensure_min_samples=0)
        self.classes_, y = np.arange(len(names)), np.asarray(y)
        if X.shape[1] != names.shape[1] or len(X) != len(y) or not np.isin(y, self.classes_).all():
            raise ValueError(f"With names of shape {names.shape}, y must hold their row numbers.")
        return X, y.astype(int)

    def scores(self, X: Any) -> np.ndarray:
        """(rows, classes), even for two classes."""
        check_is_fitted(self)
        return self._scores(validate_data(self, X, dtype=_FLOATS, reset=False))

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores; for two classes, as scikit-learn wants it, their difference."""
        scores = self.scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        best = self.scores(X).argmax(axis=1)
        return self.classes_[best]


class ProbabilisticHead(Head):
    """A head whose scores are log probabilities, up to a constant."""

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self.scores(X).astype(np.float64))


def scores_of(head: Any, vectors: np.ndarray) -> np.ndarray:
    """(rows, classes) from any fitted scikit-learn classifier."""
    if not hasattr(head, "decision_function"):
        # Votes of zero are common, and should not count as certainty.
        return np.log(head.predict_proba(vectors) + 1e-3)
    scores = head.decision_function(vectors)
    return np.stack([-scores / 2, scores / 2], axis=1) if scores.ndim == 1 else scores
