"""Scores to probabilities, by one temperature fitted on held-out examples (Guo et al., 2017)."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from prototypes.classifiers.base import ProbabilisticHead, scores_of

_FOLDS = 4
# With fewer held-out examples than this, a temperature says little and the result is a score.
LEAST_HELD_OUT = 6


def held_out_folds(y: np.ndarray) -> Iterator[np.ndarray]:
    """Masks that hold out a share of every class in turn, but never a class's only example."""
    order = np.argsort(y, kind="stable")
    rank = np.empty(len(y), int)
    rank[order] = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    spare = np.bincount(y)[y] > 1
    if spare.sum() >= LEAST_HELD_OUT:
        masks = (spare & (rank % _FOLDS == fold) for fold in range(_FOLDS))
        yield from (mask for mask in masks if mask.any())


def fit_sharpness(
    scores: np.ndarray,
    truth: np.ndarray,
    expected: float,
    leeway: float,
    weights: np.ndarray | None = None,
) -> float:
    """The factor on `scores` that best explains `truth`.

    A log-normal prior, about `expected` with deviation `leeway`, keeps a few examples that are
    all right from claiming certainty.
    """
    steps = np.linspace(-4, 4, 81)
    gaps = scores - scores.max(axis=1, keepdims=True)
    true_gaps = gaps[np.arange(len(truth)), truth]
    weights = np.ones(len(truth)) if weights is None else weights / weights.mean()
    fits = []
    for factor in expected * np.exp(leeway * steps):
        chances = np.exp(factor * true_gaps) / np.exp(factor * gaps).sum(axis=1)
        # One example in a hundred may be wrongly labelled, and should not flatten everything.
        fits.append(weights @ np.log(0.99 * chances + 0.01 / scores.shape[1]))
    return float(expected * np.exp(leeway * steps[np.argmax(fits - steps**2 / 2)]))


class Calibrated(ProbabilisticHead):
    """Gives any classifier probabilities. `calibrated_` says whether the examples allowed it."""

    def __init__(self, head: Any) -> None:
        self.head = head

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._examples(X, y)
        self.head_ = clone(self.head).fit(X, y)
        # Heads' scores have no common unit. The first guess puts a typical winner 4 above the mean.
        scores = scores_of(self.head_, X[:: len(X) // 2000 + 1])
        self.sharpness_ = 4 / (float((scores.max(axis=1) - scores.mean(axis=1)).mean()) or 1)
        folds = list(held_out_folds(y))
        self.calibrated_ = bool(folds)
        if folds:
            held = [scores_of(clone(self.head).fit(X[~out], y[~out]), X[out]) for out in folds]
            truth = np.concatenate([y[out] for out in folds])
            self.sharpness_ = fit_sharpness(np.concatenate(held), truth, self.sharpness_, 1.0)
        return self

    def _scores(self, vectors: np.ndarray) -> np.ndarray:
        return self.sharpness_ * scores_of(self.head_, vectors)
