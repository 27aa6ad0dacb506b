"""Classes as prototypes: made from examples, or from words."""

from typing import Any, Self

import numpy as np
from sklearn.cluster import KMeans

from prototypes.classifiers.base import Head, ProbabilisticHead
from prototypes.geometry import class_sums, unit_rows


class NearestPrototype(Head):
    """The minimum-distance rule. A class is its mean, or up to `prototypes` k-means centres."""

    def __init__(self, prototypes: int = 1) -> None:
        self.prototypes = prototypes

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._examples(X, y)
        centres = [self._centres(X[y == number]) for number in range(len(self.classes_))]
        self.centres_ = np.concatenate(centres)
        self.starts_ = np.cumsum([0, *map(len, centres[:-1])])
        return self

    def _centres(self, members: np.ndarray) -> np.ndarray:
        if self.prototypes == 1:
            return members.mean(axis=0, keepdims=True)
        distinct = np.unique(members, axis=0)
        if len(distinct) <= self.prototypes:
            return distinct
        return KMeans(self.prototypes, n_init=1, random_state=0).fit(members).cluster_centers_

    def _scores(self, vectors: np.ndarray) -> np.ndarray:
        closeness = vectors @ self.centres_.T - (self.centres_**2).sum(axis=1) / 2
        return np.maximum.reduceat(closeness, self.starts_, axis=1)


class ZeroShot(ProbabilisticHead):
    """Row i of `names` is the text vector of class i, times the model's logit scale.

    Examples are then ignored. Without `names`, the directions of the class means take their place.
    """

    def __init__(self, names: np.ndarray | None = None) -> None:
        self.names = names

    def fit(self, X: Any, y: Any) -> Self:
        if self.names is None:
            X, y = self._examples(X, y)
            self.coef_ = unit_rows(class_sums(X, y, len(self.classes_)))
        else:
            self._named_examples(X, y, self.names)
            self.coef_ = self.names
        return self

    def _scores(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.coef_.T
